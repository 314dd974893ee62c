#!/usr/bin/env python3
"""Makes the traffic that strangers_test.sh sets beside its jobs. It runs only on test hosts.

    capture INTERFACE FILE          saves the Ethernet frame of one_put.c's put
    damage INTERFACE FILE           sends damaged copies, and prints what the job should count
    repeat INTERFACE FILE COUNT     sends true copies
    garbage HOST PORT...            sends a fixed number of random datagrams
    echo UDP_PORT TCP_PORT          serves one `converse`
    converse HOST UDP_PORT TCP_PORT checks that what it sends comes back the same
"""

import os
import random
import socket
import struct
import sys
from collections.abc import Callable
from pathlib import Path

MARK, OTHER_MARK = b"CAPTURE", b"DAMAGED"
ETHERNET_BYTES, UDP_BYTES = 14, 8
ETH_P_ALL = 3
GARBAGE_DATAGRAMS = 20000
ECHO_SIZES = (0, 1, 23, 24, 40, 1472, 1473, 9000, 60000)

# Offsets in a packet; see src/wire/format.h.
KEY, SEQUENCE, SOURCE, LENGTH, CONTROL, ADDRESS, DETAIL, KIND = 0, 8, 16, 20, 23, 24, 30, 31


def checksum(data: bytes) -> bytes:
    data += bytes(len(data) % 2)
    total: int = sum(struct.unpack(f"!{len(data) // 2}H", data))
    return struct.pack("!H", 0xFFFF - total % 0xFFFF)


class Frame:
    """A captured frame, whose headers can carry any payload."""

    def __init__(self, file: str) -> None:
        frame = Path(file).read_bytes()
        self.is_ipv6 = frame[ETHERNET_BYTES] >> 4 == 6
        udp = ETHERNET_BYTES + (40 if self.is_ipv6 else 20)
        self.ethernet, self.ip = frame[:ETHERNET_BYTES], frame[ETHERNET_BYTES:udp]
        self.ports, self.payload = frame[udp:][:4], frame[udp:][UDP_BYTES:]

    def carrying(self, payload: bytes) -> bytes:
        length = struct.pack("!H", UDP_BYTES + len(payload))
        ip = bytearray(self.ip)
        if self.is_ipv6:
            ip[4:6] = length
        else:
            ip[2:4] = struct.pack("!H", len(ip) + UDP_BYTES + len(payload))
            ip[10:12] = checksum(bytes(ip[:10] + ip[12:]))
        addresses = self.ip[8:] if self.is_ipv6 else self.ip[12:]
        pseudo_header = addresses + struct.pack("!H", socket.IPPROTO_UDP) + length
        check = checksum(pseudo_header + self.ports + length + payload)
        return self.ethernet + ip + self.ports + length + check + payload


def open_interface(name: str) -> socket.socket:
    link = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
    link.bind((name, ETH_P_ALL))
    return link


def flipped(data: bytes, offset: int, bits: int) -> bytes:
    copy = bytearray(data)
    copy[offset] ^= bits
    return bytes(copy)


def capture(interface: str, file: str) -> None:
    link = open_interface(interface)
    while MARK not in (frame := link.recv(65536)):
        continue
    Path(file).write_bytes(frame)


def damage(interface: str, file: str) -> None:
    frame, link = Frame(file), open_interface(interface)
    put = frame.payload.replace(MARK, OTHER_MARK)
    payloads = {
        "dropped_short": [put[:length] for length in range(len(put))],
        "dropped_key": [flipped(put, KEY + bit // 8, 1 << bit % 8) for bit in range(64)],
        "dropped_malformed": [
            put + bytes(8),
            flipped(put, SEQUENCE + 3, 0x40),  # Far outside the window.
            flipped(put, SOURCE, 0x02),
            flipped(put, LENGTH, 0x08),
            flipped(put, CONTROL, 0x04),  # The flow of another port.
            flipped(put, CONTROL, 0x1C),  # No flow at all.
            flipped(put, ADDRESS + 4, 0x10),  # Past the end of the region.
            flipped(put, DETAIL, 0x01),  # More bytes than follow.
            flipped(put, KIND, 0xF0),
        ],
    }
    for counter, group in payloads.items():
        for payload in group:
            link.send(frame.carrying(payload))
        print(counter, len(group))
    link.send(frame.carrying(frame.payload).replace(MARK, OTHER_MARK))
    print("reflex_bad_checksums 1")


def repeat(interface: str, file: str, count: str) -> None:
    frame, link = Frame(file), open_interface(interface)
    for _ in range(int(count)):
        link.send(frame.carrying(frame.payload))


def address_of(host: str, port: str) -> tuple[str, int]:
    return f"10.77.0.{int(host) + 1}", int(port)


def garbage(host: str, *ports: str) -> None:
    chance, sender = random.Random(1), socket.socket(type=socket.SOCK_DGRAM)
    for _ in range(GARBAGE_DATAGRAMS):
        length = chance.randrange(chance.choice((64, 1500, 4000)))
        sender.sendto(chance.randbytes(length), address_of(host, chance.choice(ports)))


def echo(udp_port: str, tcp_port: str) -> None:
    datagrams = socket.socket(type=socket.SOCK_DGRAM)
    datagrams.bind(("", int(udp_port)))
    listener = socket.create_server(("", int(tcp_port)))
    print("ready", flush=True)
    stream = listener.accept()[0].makefile("rwb")
    for size in ECHO_SIZES:
        datagrams.sendto(*datagrams.recvfrom(65536))
        stream.write(stream.read(size))
        stream.flush()


def converse(host: str, udp_port: str, tcp_port: str) -> None:
    datagrams = socket.socket(type=socket.SOCK_DGRAM)
    stream = socket.create_connection(address_of(host, tcp_port)).makefile("rwb")
    for size in ECHO_SIZES:
        data = random.Random(size).randbytes(size)
        datagrams.sendto(data, address_of(host, udp_port))
        stream.write(data)
        stream.flush()
        if datagrams.recv(65536) != data or stream.read(size) != data:
            sys.exit(f"{size} bytes came back changed")


ACTIONS: list[Callable[..., None]] = [capture, damage, repeat, garbage, echo, converse]
VERBS = {action.__name__: action for action in ACTIONS}

if __name__ == "__main__":
    if "TESTHOSTS" not in os.environ or len(sys.argv) < 2 or sys.argv[1] not in VERBS:
        sys.exit(__doc__)
    socket.setdefaulttimeout(20)
    VERBS[sys.argv[1]](*sys.argv[2:])
