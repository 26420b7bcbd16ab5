import sys
from importlib import import_module

import numpy as np
import pytest
from samples import cli

from yolo_cr_ros.backends.choice import is_installed
from yolo_cr_ros.backends.eager import EagerBackend
from yolo_cr_ros.thermal.rendering import to_grey


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-3), ("int8", 0.15)])
@pytest.mark.parametrize(("kind", "file"), [("onnx", "model.onnx"), ("openvino", "model.xml")])
def test_exported_models_run_by_themselves(
    detector, street, tmp_path, kind, file, precision, tolerance
):
    name = "onnxruntime" if kind == "onnx" else kind
    if not is_installed(name):
        pytest.skip(f"needs {name}")
    runtime = getattr(import_module(f"yolo_cr_ros.backends.{name}"), name)  # with telemetry off
    assert cli("export", "--format", kind, "--precision", precision, "--out", tmp_path / file) == 0
    grey = to_grey(street[0].image)[192:320].copy()
    if kind == "onnx":
        [logits] = runtime.InferenceSession(tmp_path / file).run(
            ["class_logits"], {"grey": grey[None, None]}
        )
    else:
        model = runtime.Core().compile_model(
            tmp_path / file, "CPU", {"INFERENCE_PRECISION_HINT": "f32"}
        )
        logits = model(grey[None, None])["class_logits"]
    expected = EagerBackend(detector.checkpoint, 0).predict(grey).class_logits
    np.testing.assert_allclose(
        1 / (1 + np.exp(-logits[0])), 1 / (1 + np.exp(-expected)), atol=tolerance
    )


def test_a_missing_extra_is_named(coco_folder, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "scipy", None)
    assert cli("eval", coco_folder) == 1
    assert 'pip install ".[eval]"' in capsys.readouterr().err
