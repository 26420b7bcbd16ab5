"""The lifecycle node: it wires parameters, the shared model and the cameras together."""

import logging
from dataclasses import asdict

from diagnostic_msgs.msg import DiagnosticStatus
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter

from yolo_cr_ros.errors import InputError, one_line
from yolo_cr_ros.model.checkpoint import Checkpoint
from yolo_cr_ros.ros.camera import Camera
from yolo_cr_ros.ros.diagnostics import Diagnostics, Report
from yolo_cr_ros.ros.model import SharedModel
from yolo_cr_ros.ros.parameters import declare_parameters
from yolo_cr_ros.ros.process import send_logs_to_ros
from yolo_cr_ros.ros.worker import Worker
from yolo_cr_ros.thermal.optics import Optics

log = logging.getLogger(__name__)

_TICK_NS, _IDLE_TICK_NS = 100_000_000, 500_000_000
SUCCESS, FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE


class DetectorNode(LifecycleNode):
    def __init__(self, overrides: dict[str, str]) -> None:
        super().__init__(
            "detector",
            parameter_overrides=[Parameter(name, value=text) for name, text in overrides.items()],
        )
        send_logs_to_ros(self.get_logger().name)
        self._configuration = declare_parameters(self)
        self._model: SharedModel | None = None
        self._cameras: dict[str, Camera] = {}
        self._worker: Worker | None = None
        self._failure = ""
        self._check_image_remap()
        self._diagnostics = Diagnostics(self)
        self.add_on_set_parameters_callback(self._on_set_parameters)
        # Steady time, so that a paused simulation clock cannot hide a stalled camera.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._timer = self.create_timer(_TICK_NS / 1e9, self._tick, clock=steady)

    def start(self) -> None:
        if self._configuration.node.autostart:
            for transition in (self.trigger_configure, self.trigger_activate):
                if transition() != SUCCESS:
                    raise InputError(self._failure)

    def release(self) -> None:
        self._stop_listening()
        for camera in self._cameras.values():
            camera.close()
        if self._model:
            self._model.close()
        self._model, self._cameras = None, {}

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        configuration, self._failure = self._configuration, ""
        try:
            optics = {
                name: Optics(settings) for name, (settings, _) in configuration.cameras.items()
            }
            model = configuration.model
            checkpoint = Checkpoint.load(model.checkpoint, model.dictionary)
            configuration.check_airborne(checkpoint.classes)
            self._model = SharedModel(self, checkpoint, model, configuration.selection)
            for name, (_, mount) in configuration.cameras.items():
                self._cameras[name] = Camera(self, name, self._model, optics[name], mount)
        except Exception as error:  # rclpy would swallow it without a word
            self._failure = one_line(error)
            self.release()
            return FAILURE
        return SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._worker = Worker(len(self._cameras))
        try:
            for camera in self._cameras.values():
                camera.listen(self._worker, self._pace)
        except Exception as error:
            self._failure = one_line(error)
            log.error("cannot subscribe: %s", self._failure)
            self._stop_listening()
            return FAILURE
        return SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._stop_listening()
        return SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.release()
        return SUCCESS

    on_shutdown = on_cleanup

    def _check_image_remap(self) -> None:
        cameras = self._configuration.node.cameras
        if cameras and self.resolve_topic_name("image") != self.resolve_topic_name(
            "image", only_expand=True
        ):
            raise InputError(f"with cameras set, nothing reads image: remap {cameras[0]}/image")

    def _stop_listening(self) -> None:
        for camera in self._cameras.values():
            camera.stop_listening()
        if self._worker:
            self._worker.stop()
        self._worker = None

    def _on_set_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        changes = {parameter.name: parameter.value for parameter in parameters}
        try:
            new = self._configuration.changed(changes)
            optics = {name: Optics(settings) for name, (settings, _) in new.cameras.items()}
            if self._model and any(name.endswith("airborne_classes") for name in changes):
                new.check_airborne(self._model.detector.checkpoint.classes)
            # Setting the same path again reloads the file, which may have been replaced.
            if self._model and changes.keys() & asdict(new.model).keys():
                self._model.begin_swap(new.model, new.selection)
            elif self._model and new.selection != self._configuration.selection:
                self._model.select(new.selection)
        except Exception as error:  # no request may end a running node
            log.warning("parameter change rejected: %s", error)
            return SetParametersResult(successful=False, reason=one_line(error))
        for name, camera in self._cameras.items():
            camera.stream.reconfigure(optics=optics[name], mount=new.cameras[name][1])
        self._configuration = new
        return SetParametersResult(successful=True)

    def _pace(self) -> None:
        idle = all(camera.idle for camera in self._cameras.values())
        if self._timer.timer_period_ns != (period := _IDLE_TICK_NS if idle else _TICK_NS):
            self._timer.timer_period_ns = period
            self._timer.reset()

    def _tick(self) -> None:
        self._pace()
        if not self._model:
            level = DiagnosticStatus.ERROR if self._failure else DiagnosticStatus.WARN
            verdict = (
                level,
                self._failure or "unconfigured: configure and activate the node to detect",
            )
            self._diagnostics.update([Report("model", "", verdict, dict)])
            return
        if not self._model.finish_swap():
            self._restore_model_parameters(self._model)
        for camera in self._cameras.values():
            camera.follow_publishers()
        self._diagnostics.update(
            [*(camera.report() for camera in self._cameras.values()), self._model.report()]
        )

    def _restore_model_parameters(self, model: SharedModel) -> None:
        """After a failed swap, the parameters name the model that is running."""
        running = asdict(model.settings)
        self._configuration = self._configuration.changed(running)
        self.remove_on_set_parameters_callback(self._on_set_parameters)
        self.set_parameters([Parameter(name, value=value) for name, value in running.items()])
        self.add_on_set_parameters_callback(self._on_set_parameters)
