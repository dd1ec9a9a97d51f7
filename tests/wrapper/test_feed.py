import socket
import threading
import tracemalloc

import pytest

from turnd.wrapper.feed import Feed, FeedReader, FrameKind


@pytest.fixture
def ends():
    ours, theirs = socket.socketpair()
    with ours, theirs:
        yield Feed(ours), FeedReader(theirs)


def finish_and_read(feed, reader):
    finisher = threading.Thread(target=feed.finish, args=(3, 60))
    finisher.start()
    frames = []
    while not frames or frames[-1].kind is not FrameKind.EXIT:
        frames += reader.read()
    reader.channel.close()
    finisher.join()
    return frames


def joined(frames, kind):
    return b"".join(frame.data for frame in frames if frame.kind is kind)


def test_a_burst_arrives_whole_and_in_order(ends):
    feed, reader = ends
    feed.resize(100, 30)
    for number in range(200):
        feed.output(b"%4000d" % number)
        feed.flush()
    feed.input(b"\r")

    frames = finish_and_read(feed, reader)

    assert [frame.kind for frame in frames] == [
        FrameKind.RESIZE,
        *[FrameKind.OUTPUT] * 200,
        FrameKind.INPUT,
        FrameKind.EXIT,
    ]
    assert joined(frames, FrameKind.OUTPUT) == b"".join(b"%4000d" % number for number in range(200))
    assert (frames[0].numbers, frames[-1].numbers[0]) == ((100, 30), 3)


def test_a_flood_loses_its_middle_but_no_input_and_takes_little_memory(ends):
    feed, reader = ends
    tracemalloc.start()
    for number in range(2000):
        feed.output(b"%65536d" % number)
        if number % 20 == 0:
            feed.input(b"%d," % number)
        feed.flush()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    frames = finish_and_read(feed, reader)

    assert peak < 3 << 20
    assert joined(frames, FrameKind.INPUT) == b"".join(b"%d," % number for number in range(0, 2000, 20))
    assert joined(frames, FrameKind.OUTPUT).endswith(b"%30000d" % 1999)
    assert FrameKind.GAP in [frame.kind for frame in frames]
    assert [frame.time for frame in frames] == sorted(frame.time for frame in frames)


def test_an_observer_that_never_reads_is_given_up(ends):
    feed, reader = ends
    for _ in range(20):
        feed.input(bytes(1 << 20))

    assert feed.flush() is None
    assert reader.read() is None
