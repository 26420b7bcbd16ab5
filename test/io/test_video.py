import cv2
import numpy as np
import pytest
from foreign_files import damage_packet, write_video

from yolo_cr_ros import InputError
from yolo_cr_ros.io.readers import open_source
from yolo_cr_ros.thermal.rendering import single_channel, to_grey


@pytest.fixture(scope="module")
def raw(street):
    return [np.ascontiguousarray(frame.image[200:328, 200:360]) for frame in street[:12]]


@pytest.fixture(scope="module")
def grey(raw):
    return [to_grey(image) for image in raw]


@pytest.mark.parametrize(
    ("name", "codec", "stored"),
    [
        ("a.mkv", "ffv1", "gray16le"),
        ("a.avi", "ffv1", "gray16le"),
        ("a.nut", "rawvideo", "gray16be"),
        ("a.mov", "png", "gray16be"),
    ],
)
def test_sixteen_bits_come_out_as_they_went_in(tmp_path, raw, name, codec, stored):
    source = open_source(write_video(tmp_path / name, raw, codec, stored))
    frames = list(source)
    np.testing.assert_array_equal([frame.image for frame in frames], raw)
    assert [frame.stamp_ns for frame in frames] == [number * 10**8 for number in range(12)]
    assert not +source.problems


@pytest.mark.parametrize("stored", ["gbrp16le", "yuv444p16le", "gray14le"])
def test_other_deep_formats_keep_their_detail(tmp_path, raw, stored):
    [frame] = open_source(write_video(tmp_path / "a.mkv", raw[:1], stored=stored))
    # These formats rescale the counts. At 8 bits, the scene would be left with a few levels.
    assert np.corrcoef(single_channel(frame.image).ravel(), raw[0].ravel())[0, 1] > 0.999


@pytest.mark.parametrize(
    ("name", "codec", "stored", "options"),
    [
        ("a.mp4", "libx264", "yuv420p", {"crf": "5"}),
        ("a.h264", "libx264", "yuv420p", {"crf": "5"}),
        ("a.ts", "libx264", "yuv420p", {"crf": "5"}),
        ("a.avi", "mjpeg", "yuvj420p", {"qmax": "2"}),
        ("a.mkv", "ffv1", "gray", {}),
        ("a.mkv", "ffv1", "bgr0", {}),
    ],
)
def test_eight_bits_keep_their_range(tmp_path, grey, name, codec, stored, options):
    source = open_source(write_video(tmp_path / name, grey, codec, stored, **options))
    frames = list(source)
    assert [frame.stamp_ns for frame in frames] == [number * 10**8 for number in range(12)]
    assert np.abs(to_grey(frames[5].image).astype(int) - grey[5]).mean() < 2.5
    assert not +source.problems


def test_a_palette_keeps_its_colour_so_that_it_is_refused(tmp_path, grey):
    coloured = [cv2.applyColorMap(grey[0], cv2.COLORMAP_JET)]
    [frame] = open_source(write_video(tmp_path / "a.mp4", coloured, "mpeg4", "yuv420p"))
    with pytest.raises(InputError, match="palette"):
        to_grey(frame.image)


def test_a_video_is_turned_as_a_player_would(tmp_path, grey):
    path = write_video(tmp_path / "a.mp4", grey[:1], "libx264", "yuv420p", crf="0")
    data = bytearray(path.read_bytes())
    matrix = data.index(b"tkhd") + 44
    clockwise = [0, 1 << 16, 0, -(1 << 16), 0, 0, 0, 0, 1 << 30]
    data[matrix : matrix + 36] = np.array(clockwise, ">i4").tobytes()
    path.write_bytes(data)
    [frame] = open_source(path)
    assert np.abs(frame.image.astype(int) - np.rot90(grey[0], -1)).max() <= 2


@pytest.mark.parametrize("start", [0, 0.5])
@pytest.mark.parametrize(
    ("name", "codec", "stored", "options"),
    [("a.mkv", "ffv1", "gray16le", {"level": "3", "g": "1"}), ("a.mov", "png", "gray16be", {})],
)
def test_a_damaged_frame_costs_only_itself(tmp_path, raw, name, codec, stored, options, start):
    path = write_video(tmp_path / name, raw, codec, stored, **options)
    damage_packet(path, 4, start)
    source = open_source(path)
    frames = list(source)
    assert [frame.stamp_ns // 10**8 for frame in frames] == [*range(4), *range(5, 12)]
    np.testing.assert_array_equal([frame.image for frame in frames], raw[:4] + raw[5:])
    assert not any(frame.warning for frame in frames)
    assert +source.problems == {"frames skipped": 1}


def test_frames_built_on_a_damaged_one_carry_a_warning(tmp_path, grey):
    options = {"g": "6", "bf": "0", "crf": "5", "sc_threshold": "0"}
    path = write_video(tmp_path / "a.mp4", grey, "libx264", "yuv420p", **options)
    damage_packet(path, 2, start=0)
    warned = {frame.stamp_ns // 10**8: bool(frame.warning) for frame in open_source(path)}
    assert warned == {0: False, 1: False, 3: True, 4: True, 5: True} | dict.fromkeys(
        range(6, 12), False
    )


@pytest.mark.parametrize("name", ["a.mkv", "a.avi"])
def test_a_cut_off_video_says_what_is_missing(tmp_path, raw, name):
    path = write_video(tmp_path / name, raw)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    source = open_source(path)
    frames = list(source)
    np.testing.assert_array_equal([frame.image for frame in frames], raw[: len(frames)])
    assert len(frames) >= 6
    assert len(frames) + source.problems.total() == 12


def test_what_is_no_video_is_refused_for_its_reason(tmp_path, grey):
    path = write_video(tmp_path / "a.mp4", grey, "mpeg4", "yuv420p")
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(InputError, match="cut off"):
        open_source(path)
    (tmp_path / "notes.txt").write_text("FFmpeg can draw this.\n" * 999)
    with pytest.raises(InputError, match="not an image"):
        open_source(tmp_path / "notes.txt")


def test_tags_that_are_not_utf8_do_no_harm(tmp_path, grey):
    path = write_video(tmp_path / "a.avi", grey, "ffv1", "gray")
    assert b"Lavf" in path.read_bytes()  # in the tag that names the encoder
    path.write_bytes(path.read_bytes().replace(b"Lavf", "Läuf".encode("latin-1")))
    assert len(list(open_source(path))) == len(grey)
