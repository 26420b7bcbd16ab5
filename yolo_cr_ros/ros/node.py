"""The lifecycle node: it wires parameters, the shared model and the cameras together."""

import threading
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter

from yolo_cr_ros.errors import InputError, one_line
from yolo_cr_ros.model.checkpoint import Checkpoint
from yolo_cr_ros.pipeline.setup import CameraSetup
from yolo_cr_ros.ros.camera import Camera
from yolo_cr_ros.ros.configuration import Configuration
from yolo_cr_ros.ros.diagnostics import Diagnostics, Report, Verdict
from yolo_cr_ros.ros.model import SharedModel
from yolo_cr_ros.ros.parameters import as_parameter, declare_parameters, requested_values
from yolo_cr_ros.ros.supervisor import Supervisor
from yolo_cr_ros.thermal.view import FieldOfView

_TICK_SECONDS = 0.1
_LAST_FRAME_SECONDS = 1.0  # how long cleaning up waits for the network


class DetectorNode(LifecycleNode):
    """The detector, for `detector_node` or for a program's own executor.

    With `autostart`, it configures and activates itself once it is spun, or on `start`.

    Args:
        node_name: Its name, unless a remapping gives another.
        **kwargs: rclpy's own, such as `namespace`, `context`, `cli_args` and `parameter_overrides`.

    Raises:
        InputError: A parameter is misspelt, or its value is unusable.

    Example:
        >>> node = DetectorNode(parameter_overrides=[Parameter("confidence", value=0.4)])
        >>> executor.add_node(node)
    """

    def __init__(self, node_name: str = "detector", **kwargs: Any) -> None:
        super().__init__(node_name, **kwargs)
        # A program may change the state or a parameter on one thread, while another spins.
        self._changing = threading.RLock()
        self._model: SharedModel | None = None
        self._supervisor: Supervisor | None = None
        self._cameras: dict[str, Camera] = {}
        self._failure = ""  # of the latest transition
        self._restoring = False
        try:
            self._configuration = declare_parameters(self)
            self._check_image_remap()
        except InputError:
            super().destroy_node()
            raise
        self._start_is_due = self._configuration.node.autostart
        self._diagnostics = Diagnostics(self)
        self.add_on_set_parameters_callback(self._on_set_parameters)
        # Steady time, so that a paused simulation clock cannot hide a stalled camera.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(_TICK_SECONDS, self._tick, clock=steady)

    @property
    def given_up(self) -> str | None:
        """Why only a new process can detect again, or None. `detector_node` exits then."""
        return self._supervisor.given_up if self._supervisor else None

    def start(self) -> None:
        """Do now what `autostart` would, and raise InputError if that fails."""
        with self._changing:
            if not self._start_is_due:
                return
            for transition in (self.trigger_configure, self.trigger_activate):
                if transition() != TransitionCallbackReturn.SUCCESS:
                    raise InputError(self._failure)

    def destroy_node(self) -> None:
        with self._changing:
            self._start_is_due = False
            self._release()
            super().destroy_node()

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        with self._changing:
            self._start_is_due = False
            self._failure = ""
            try:
                self._load(self._configuration)
            except Exception as error:  # rclpy would swallow it without a word
                self._failure = one_line(error)
                self._release()
                return TransitionCallbackReturn.FAILURE
            return super().on_configure(state)

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        with self._changing:
            try:
                for camera in self._cameras.values():
                    camera.listen()
            except Exception as error:  # rclpy would swallow it without a word
                self._failure = one_line(error)
                self.get_logger().error(f"cannot subscribe: {self._failure}")
                self._stop_listening()
                return TransitionCallbackReturn.FAILURE
            return super().on_activate(state)

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        with self._changing:
            self._stop_listening()
            return super().on_deactivate(state)

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        with self._changing:
            self._release()
            return super().on_cleanup(state)

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        with self._changing:
            self._start_is_due = False
            self._release()
            return super().on_shutdown(state)

    def _load(self, configuration: Configuration) -> None:
        setups = {
            name: CameraSetup(FieldOfView(camera.settings), camera.mount)
            for name, camera in configuration.cameras.items()
        }
        settings = configuration.model
        checkpoint = Checkpoint.load(settings.checkpoint, settings.dictionary)
        configuration.check_airborne(checkpoint.classes)
        self._model = SharedModel(self, checkpoint, settings, configuration.selection, len(setups))
        self._supervisor = Supervisor(self._model, len(setups))
        for name, setup in setups.items():
            self._cameras[name] = Camera(
                self, name, setup, self._model, self._supervisor, self._report
            )

    def _stop_listening(self) -> None:
        for camera in self._cameras.values():
            camera.stop_listening()
        if self._supervisor:
            self._supervisor.discard()

    def _release(self) -> None:
        self._stop_listening()
        if self._supervisor:
            self._supervisor.stop(_LAST_FRAME_SECONDS)
        for camera in self._cameras.values():
            camera.close()
        if self._model:
            self._model.close()
        self._cameras = {}
        self._supervisor = None
        self._model = None

    def _check_image_remap(self) -> None:
        cameras = self._configuration.node.cameras
        unmapped = self.resolve_topic_name("image", only_expand=True)
        if cameras and self.resolve_topic_name("image") != unmapped:
            raise InputError(f"with cameras set, nothing reads image: remap {cameras[0]}/image")

    def _on_set_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        with self._changing:
            try:
                changes = requested_values(parameters, self._configuration)
                if changes and not self._restoring:
                    self._change(changes)
            except Exception as error:  # no request may end a running node
                self.get_logger().warning(f"parameter change rejected: {one_line(error)}")
                return SetParametersResult(successful=False, reason=one_line(error))
        return SetParametersResult(successful=True)

    def _change(self, changes: dict[str, Any]) -> None:
        """Apply all of the changes, or raise and apply none."""
        new = self._configuration.changed(changes)
        # Setting the same path again reads the file again, as it may have been replaced.
        names = {name.rpartition(".")[2] for name in changes}
        views = {
            name: FieldOfView(camera.settings)
            for name, camera in new.cameras.items()
            if camera.settings != self._configuration.cameras[name].settings or "mask" in names
        }
        if self._model:
            self._change_model(self._model, new, names)
        for name, camera in self._cameras.items():
            view = views.get(name, camera.stream.setup.view)
            camera.stream.reconfigure(view=view, mount=new.cameras[name].mount)
        self._configuration = new

    def _change_model(self, model: SharedModel, new: Configuration, names: set[str]) -> None:
        swapping = not names.isdisjoint(asdict(new.model))
        checkpoint = model.next_checkpoint
        if swapping:  # a bad file is refused now; only the slow conversion comes later
            checkpoint = Checkpoint.load(new.model.checkpoint, new.model.dictionary)
        if "airborne_classes" in names:
            new.check_airborne(checkpoint.classes)
        if swapping:
            model.swap(checkpoint, new.model, new.selection)
        else:
            model.select(new.selection)

    def _restore_parameters(self, model: SharedModel) -> None:
        """After a failed swap, make the parameters say what is running."""
        running = asdict(model.settings) | asdict(model.detector.selection)
        self._configuration = self._configuration.changed(running)
        self._restoring = True
        try:
            self.set_parameters([as_parameter(name, value) for name, value in running.items()])
        finally:
            self._restoring = False

    def _tick(self) -> None:
        with self._changing:
            with suppress(InputError):  # the report says why, and a program's other nodes go on
                self.start()
            if self._model and self._supervisor:
                if not self._model.advance():
                    self._restore_parameters(self._model)
                self._supervisor.check()
            for camera in self._cameras.values():
                camera.follow_publishers()
            self._report()

    def _report(self) -> None:
        with self._changing:
            cameras = [camera.report() for camera in self._cameras.values()]
            self._diagnostics.update([*cameras, self._model_report()])

    def _model_report(self) -> Report:
        if self._model and not self.given_up:
            return self._model.report()
        if failure := self.given_up or self._failure:
            return Report("model", "", Verdict(DiagnosticStatus.ERROR, failure))
        advice = "unconfigured: configure and activate the node to detect"
        return Report("model", "", Verdict(DiagnosticStatus.WARN, advice))
