"""The rule for cameras: a fault leaves most objects found, or is flagged."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import spoiling
from fault_cases import BLIND_FRAMES, FILMS, SPOILT_FRAMES
from hypothesis import given
from hypothesis import strategies as st
from samples import recall

from yolo_cr_ros import Detections, InputError
from yolo_cr_ros.pipeline.inspection import BLANK, NEARLY_BLANK, Inspector, inspect_still
from yolo_cr_ros.pipeline.setup import CameraSetup
from yolo_cr_ros.pipeline.stream import Stream
from yolo_cr_ros.settings import CameraSettings
from yolo_cr_ros.thermal.health.freezing import FROZEN
from yolo_cr_ros.thermal.rendering import to_grey
from yolo_cr_ros.thermal.view import FieldOfView

FRAME_NS = 33_333_333
WHOLE = FieldOfView(CameraSettings())
CAMERAS = ["raw", "8-bit", "small", "large"]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def as_sent_by(camera, raw):
    if camera == "raw":
        return raw
    size = {"8-bit": (640, 512), "small": (320, 256), "large": (1280, 1024)}[camera]
    return cv2.resize(to_grey(raw), size, interpolation=cv2.INTER_AREA)


def stream_of(**settings):
    return Stream(CameraSetup(FieldOfView(CameraSettings(**settings))))


def watch(detector, frames, **settings):
    stream = stream_of(**settings)
    return [stream.observe(detector, frame, n * FRAME_NS) for n, frame in enumerate(frames)]


def inspect_all(frames, view=WHOLE):
    inspector = Inspector()
    return [inspector.inspect(f, view, n * FRAME_NS, n * FRAME_NS) for n, f in enumerate(frames)]


def person_at(*xyxy):
    return Detections([xyxy], [0.8], ["person"])


@pytest.mark.parametrize("camera", CAMERAS)
def test_a_healthy_camera_is_never_flagged(detector, street, camera):
    seen = watch(detector, [as_sent_by(camera, shot.image) for shot in street[:20]])
    assert {(each.fault, each.warning) for each in seen} == {(None, None)}


def test_a_still_scene_with_sensor_noise_is_live(street, rng):
    frames = [spoiling.noise(to_grey(street[0].image), rng, 1.5) for _ in range(20)]
    assert {(each.fault, each.warnings) for each in inspect_all(frames)} == {(None, ())}


@pytest.mark.parametrize("camera", CAMERAS)
@pytest.mark.parametrize("name", BLIND_FRAMES)
def test_a_blind_frame_is_withheld(detector, street, rng, name, camera):
    found = detector(BLIND_FRAMES[name](as_sent_by(camera, street[0].image), rng))
    assert (found.fault, len(found)) == (BLANK, 0)


@pytest.mark.parametrize("camera", ["raw", "8-bit"])
@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("Dead lower two thirds", "covered or dead: the lower two thirds"),
        ("Dead upper half, noisy", "covered or dead: the upper half"),
        ("Mud on the left half", "covered or dead: the left"),
        ("Blur of sigma 4", "blurred: all"),
        ("Blur of sigma 5 on the left half", "blurred: the left part"),
        ("Shake of 15 px", "blurred"),
        ("Wet lens, sigma 6 at a third", "blurred"),
        ("Drops on 80%", "blurred"),
        ("Noise of sigma 24", "noisy"),
        ("Column noise of sigma 20", "striped: column noise"),
        ("Row noise of sigma 10", "striped: row noise"),
        ("Squeezed into 24 levels by the sun", "squeezed"),
        ("Hottest 50% clipped", "clipped: the hot"),
        ("5.0% of pixels stuck", "stuck pixels"),
        ("Rows 1 px too long", "scrambled"),
        ("Rows 8 px too long", "scrambled"),
        ("Rows jitter by 10 px", "scrambled"),
        ("Blocks shuffled", "torn"),
        ("JPEG of quality 5", "blocky"),
        ("Upside down", "set rotation to 180"),
        ("On its side", "set rotation to 90"),
    ],
)
def test_an_impaired_frame_is_published_with_its_cause(detector, street, rng, name, words, camera):
    found = detector(SPOILT_FRAMES[name](as_sent_by(camera, street[0].image), rng))
    assert found.fault is None
    assert words in str(found.warning)


@pytest.mark.parametrize("camera", ["raw", "8-bit"])
@pytest.mark.parametrize("name", ["Swapped bytes", "0.1% of pixels stuck"])
def test_what_can_be_mended_costs_nothing(detector, street, rng, name, camera):
    frame = as_sent_by(camera, street[0].image)
    found = detector(SPOILT_FRAMES[name](frame, rng))
    assert (found.fault, found.warning) == (None, None)
    assert sorted(found.labels) == sorted(detector(frame).labels)


@pytest.mark.parametrize("camera", ["raw", "8-bit"])
@pytest.mark.parametrize("name", FILMS)
def test_a_fault_in_time_is_flagged_within_half_a_second(detector, street, rng, name, camera):
    frame = as_sent_by(camera, street[0].image)
    film = list(FILMS[name](frame, np.roll(frame, 200, 0), rng))[:15]
    stream = stream_of()
    for pixels, stamp_ns in film:
        prepared = stream.prepare(detector, pixels, stamp_ns)
    cause = {"Stamps": "wrong time", "Two": "wrong source"}.get(name.split()[0], "frozen")
    assert cause in str(prepared.fault or prepared.warning)


def test_stale_boxes_under_a_running_clock_are_withheld(detector, street, rng):
    seen = watch(detector, [spoiling.clock(street[0].image, rng) for _ in range(12)])
    assert len(seen[0].detections)
    assert (seen[-1].fault, len(seen[-1].all_boxes)) == (FROZEN, 0)
    assert "freeze_timeout" in FROZEN


def test_a_clock_hides_no_freeze_on_a_camera_on_its_side(street, rng):
    frames = [spoiling.clock(to_grey(street[0].image), rng) for _ in range(12)]
    assert inspect_all(frames, FieldOfView(CameraSettings(rotation=90)))[-1].fault == FROZEN


def test_an_impairment_that_sets_in_is_flagged_and_then_cleared(street, rng):
    frames = [shot.image for shot in street[:18]]
    frames[6:12] = [spoiling.column_noise(frame, rng, 20) for frame in frames[6:12]]
    flagged = [bool(each.warnings) for each in inspect_all(frames)]
    assert flagged[:6] + flagged[10:] == [False] * 6 + [True] * 2 + [False] * 6


def test_a_camera_that_turns_over_is_flagged_and_stays_so(detector, street):
    frames = [shot.image if n < 8 else shot.image[::-1, ::-1] for n, shot in enumerate(street)]
    seen = watch(detector, frames)
    assert all("upside down" in str(each.warning) for each in seen[15:])


def test_a_lone_walker_in_a_simulator_keeps_the_frame_live(street):
    frames = [to_grey(street[0].image).copy() for _ in range(12)]
    for step, frame in enumerate(frames):
        frame[250:290, 100 + step : 114 + step] = 250
    last = inspect_all(frames)[-1]
    assert last.verdict(person_at(111, 250, 125, 290)) == (None, ())
    assert last.verdict(person_at(400, 250, 414, 290))[0] == FROZEN


@pytest.mark.parametrize("sigma", [0, 4])
def test_one_small_person_in_fog_is_not_withheld(rng, sigma):
    fog = rng.normal(7000, sigma, (512, 640))
    fog[203:219, 301:307] += 60
    inspection = inspect_still(fog.astype(np.uint16), WHOLE)
    assert inspection.worth_searching
    assert inspection.verdict(person_at(301, 203, 307, 219)) == (None, (NEARLY_BLANK,))
    assert inspection.verdict(replace(person_at(301, 203, 307, 219), labels=["sign"]))[0] == BLANK


def test_a_person_at_arms_length_is_not_withheld(street, rng):
    left, top, right, _ = street[0].truth.xyxy[-1].astype(int)
    near = cv2.resize(street[0].image[top : top + 32, left - 3 : right + 3], (640, 512))
    inspection = inspect_still(spoiling.blur(near, rng, 10, 1), WHOLE)
    assert inspection.worth_searching
    assert inspection.verdict(person_at(50, 0, 590, 512))[0] is None


@pytest.mark.parametrize("border", [0.03, 0.06, 0.15])
def test_a_border_taken_for_a_road_user_does_not_make_a_frame_live(street, rng, border):
    cap = spoiling.lens_cap(to_grey(street[0].image), rng, vignetting=12, sigma=2)
    inspection = inspect_still(spoiling.borders(cap, rng, border), WHOLE)
    assert inspection.verdict(person_at(0, 0, 640, 512))[0] == BLANK


def test_letters_taken_for_a_person_do_not_make_a_frame_live(street, rng):
    inspection = inspect_still(spoiling.no_signal(to_grey(street[0].image), rng, 2), WHOLE)
    assert inspection.verdict(person_at(150, 218, 195, 270))[0] == BLANK


@pytest.mark.parametrize("rotation", [90, 180, 270])
def test_a_rotated_camera_gives_boxes_in_its_own_pixels(detector, street, rotation):
    mounted = np.rot90(street[0].image, rotation // 90)
    [seen] = watch(detector, [mounted], rotation=rotation)
    upright = seen.setup.view.to_picture(seen.detections.xyxy, mounted.shape)
    np.testing.assert_allclose(upright, detector(street[0].image).xyxy, atol=1e-3)
    assert (seen.warning, seen.grey.shape) == (None, mounted.shape)


def test_a_picture_stacked_on_temperatures_needs_its_crop(detector, street):
    raw = street[0].image
    stacked = np.vstack([to_grey(raw).astype(np.uint16) + 0x8000, raw])
    [whole] = watch(detector, [stacked])
    [lower] = watch(detector, [stacked], crop_top=512)
    assert "crop" in str(whole.warning)
    assert lower.warning is None
    shifted = replace(lower.detections, xyxy=lower.detections.xyxy - [0, 512, 0, 512])
    assert recall(shifted, street[0].truth) >= 0.8


def test_temperatures_read_as_colour_name_the_crop(detector, street):
    picture = cv2.cvtColor(to_grey(street[0].image), cv2.COLOR_GRAY2BGR)
    stacked = np.vstack([picture, picture // 4 + np.array([0, 150, 0], np.uint8)])
    with pytest.raises(InputError, match="crop_bottom to 512"):
        watch(detector, [stacked])
    [seen] = watch(detector, [stacked], crop_bottom=512)
    assert recall(seen.detections, street[0].truth) >= 0.8


@pytest.mark.parametrize(("hidden_rows", "warnings"), [(20, 0), (88, 1)])
def test_a_mask_is_flagged_only_if_it_hides_most(street, tmp_path, hidden_rows, warnings):
    mask = np.full((100, 100), 255, np.uint8)
    mask[-hidden_rows:] = 0
    cv2.imwrite(str(tmp_path / "mask.png"), mask)
    inspection = inspect_still(
        street[0].image, FieldOfView(CameraSettings(mask=tmp_path / "mask.png"))
    )
    assert [text[:32] for text in inspection.warnings] == [
        "masked: the mask hides the lower"
    ] * warnings


def test_a_masked_bonnet_is_not_a_dead_part(street, rng, tmp_path):
    mask = np.full((100, 100), 255, np.uint8)
    mask[56:] = 0
    cv2.imwrite(str(tmp_path / "mask.png"), mask)
    frame = spoiling.mud(to_grey(street[0].image), rng, (0, 0.5, 1, 1))
    assert inspect_still(frame, WHOLE).warnings
    assert not inspect_still(
        frame, FieldOfView(CameraSettings(mask=tmp_path / "mask.png"))
    ).warnings


def test_grey_with_coloured_boxes_and_text_is_read(detector, street):
    marked = cv2.cvtColor(to_grey(street[0].image), cv2.COLOR_GRAY2BGR)
    cv2.rectangle(marked, (40, 40), (600, 480), (0, 255, 0), 2)
    cv2.putText(marked, "MAX 36.6 C  CAM 2", (20, 30), cv2.FONT_HERSHEY_SIMPLEX, 1, (0, 0, 255), 2)
    scale = np.arange(300).astype(np.uint8)[:, None]
    marked[100:400, 620:636] = cv2.applyColorMap(scale, cv2.COLORMAP_JET)
    found = detector(marked)
    assert (found.fault, found.warning) == (None, None)
    assert recall(found, street[0].truth) >= 0.8


@given(
    st.sampled_from([(1, 1), (1, 900), (3, 2000), (31, 33), (60, 80), (700, 20)]),
    st.sampled_from(["u1", "i1", "u2", ">u2", "i2", "i4", "u8", "f2", "f4", "f8"]),
    st.integers(0, 3),
)
def test_any_frame_gets_a_verdict(shape, dtype, seed):
    frame = np.random.default_rng(seed).integers(0, 40 * seed + 1, shape).astype(dtype)
    last = inspect_all([frame, frame, frame[::-1]])[-1]
    assert last.grey.shape == shape
