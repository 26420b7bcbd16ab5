"""The rest of the vehicle: it starts real processes, and talks to them over DDS."""

import itertools
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import GetParameters, SetParameters, SetParametersAtomically
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray

from yolo_cr_ros.messages.live.images import to_image
from yolo_cr_ros.messages.vision_definitions import stamp_ns

NODE = (sys.executable, "-m", "yolo_cr_ros.ros.main")
FAULTY_NODE = (sys.executable, str(Path(__file__).with_name("faulty_node.py")))
BEST_EFFORT = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
needs_launch = pytest.mark.skipif(
    not shutil.which("ros2"), reason="needs ros2 launch and launch_ros, which have no wheel"
)
DROPPED_ANSWER = "failed to send response"  # rclpy's words, where discovery was too slow
PATIENCE = 60
_numbers = itertools.count()


class Vehicle:
    def __init__(self, folder, namespace=None):
        self.namespace = namespace or f"/test_{os.getpid()}_{next(_numbers)}"
        self.node = Node("vehicle", namespace=self.namespace)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self._log_file = folder / "output.txt"
        self._processes = []
        self._clients = {}
        self._log_file.touch()
        self._stamps = itertools.count(10**9, 33_000_000)
        self.diagnostics = self.listen(DiagnosticArray, "/diagnostics")
        self.detections = self.listen(Detection2DArray, "detections")

    def start(self, *parameters, command=NODE, arguments=()):
        words = [word for parameter in parameters for word in ("-p", str(parameter))]
        return self.run(*command, "--ros-args", "-r", f"__ns:={self.namespace}", *words, *arguments)

    def launch(self, *arguments):
        ours = ("yolo_cr_ros", "detector.launch.py", f"namespace:={self.namespace}")
        return self.run("ros2", "launch", *ours, *arguments)

    def run(self, *command):
        with self._log_file.open("a") as log:
            process = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)
        self._processes.append(process)
        return process

    @property
    def log(self):
        return self._log_file.read_text()

    def close(self):
        """Each process whose end the test did not see for itself must stop cleanly on Ctrl-C."""
        unseen = [process for process in self._processes if process.returncode is None]
        for process in unseen:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGINT)
        statuses = [_exit_status(process) for process in unseen]
        self._executor.shutdown()
        self.node.destroy_node()
        assert statuses == [0] * len(unseen), f"exit statuses {statuses}\n{self.log}"

    def listen(self, msgtype, topic, qos=200):
        received = []
        self.node.create_subscription(msgtype, topic, received.append, qos)
        return received

    def spin(self, seconds):
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self._executor.spin_once(timeout_sec=left)

    def wait(self, condition, meanwhile=lambda: None):
        deadline = time.monotonic() + PATIENCE
        while not (result := condition()):
            assert time.monotonic() < deadline, f"timed out; {self.status()}\n{self.log}"
            meanwhile()
            self.spin(0.03)
        return result

    def message(self, frame, stamp=None):
        header = Header(frame_id="thermal")
        header.stamp.sec, header.stamp.nanosec = divmod(
            next(self._stamps) if stamp is None else stamp, 10**9
        )
        return to_image(header, frame)

    def camera(self, frames, topic="image", qos=10):
        return Camera(self, self.node.create_publisher(Image, topic, qos), frames)

    def status(self, name="camera"):
        wanted = f"{self.namespace[1:]}/detector: {name}"
        statuses = (each for array in reversed(self.diagnostics) for each in array.status)
        return next((each for each in statuses if each.name == wanted), None)

    def says(self, text, name="camera"):
        status = self.status(name)
        return status if status and text in status.message else None

    def call(self, service_type, name, **request):
        if name not in self._clients:
            self._clients[name] = self.node.create_client(service_type, f"detector/{name}")
            self.wait(self._clients[name].service_is_ready)
            self.spin(0.3)  # the node must discover the client too, or it cannot answer
        client = self._clients[name]
        self.wait(client.service_is_ready)
        dropped = self.log.count(DROPPED_ANSWER)
        future = client.call_async(service_type.Request(**request))
        self.wait(lambda: future.done() or self.log.count(DROPPED_ANSWER) > dropped)
        return future.result() if future.done() else self.call(service_type, name, **request)

    def set(self, name, value):
        parameter = Parameter(name, value=value).to_parameter_msg()
        return self.call(SetParameters, "set_parameters", parameters=[parameter]).results[0]

    def set_together(self, **values):
        parameters = [Parameter(name, value=v).to_parameter_msg() for name, v in values.items()]
        service = (SetParametersAtomically, "set_parameters_atomically")
        return self.call(*service, parameters=parameters).result

    def change_state(self, transition):
        assert self.call(
            ChangeState, "change_state", transition=Transition(label=transition)
        ).success
        return self.call(GetState, "get_state").current_state.label

    def get(self, name):
        return self.call(GetParameters, "get_parameters", names=[name]).values[0]


class Camera:
    def __init__(self, vehicle, publisher, frames):
        self.publisher = publisher
        self._vehicle = vehicle
        self._frames = itertools.cycle(frames)

    def send(self, stamp=None):
        message = self._vehicle.message(next(self._frames), stamp)
        self.publisher.publish(message)
        return message

    def connect(self, answers=None):
        """Send frames until they are answered, and discovery has settled."""
        answers = self._vehicle.detections if answers is None else answers
        before = len(answers)
        self._vehicle.wait(lambda: len(answers) > before + 10, self.send)
        self._vehicle.spin(0.25)
        answers.clear()
        return self

    def ask(self, message=None):
        """The answer to one frame."""
        answers = self._vehicle.detections
        answers.clear()
        if message is None:
            message = self.send()
        else:
            self.publisher.publish(message)
        stamp = stamp_ns(message.header)
        return self._vehicle.wait(
            lambda: [each for each in answers if stamp_ns(each.header) == stamp]
        )[0]


def _exit_status(process):
    try:
        return process.wait(20)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        return "did not stop"


def labels(answer):
    return [each.results[0].hypothesis.class_id for each in answer.detections]


def scores(answer):
    return [each.results[0].hypothesis.score for each in answer.detections]


def figures(status):
    return {pair.key: pair.value for pair in status.values}
