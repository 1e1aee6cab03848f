"""Bytes in registers, eight to a word, little-endian, the last word padded with zeros."""

from shmcons.registers.port import Port


def words_for(length: int) -> int:
    return (length + 7) // 8


def store_bytes(port: Port, address: int, data: bytes) -> None:
    length = len(data)
    _check_span(port, address, length)
    for start in range(0, length, 8):
        word = 0
        for index in range(start, min(start + 8, length)):
            octet = data[index]
            word |= octet << (8 * (index - start))
        port.store(address + start // 8, word)


def load_bytes(port: Port, address: int, length: int) -> bytes:
    _check_span(port, address, length)
    data = bytearray(length)
    for start in range(0, length, 8):
        word = port.load(address + start // 8)
        for index in range(start, min(start + 8, length)):
            data[index] = (word >> (8 * (index - start))) & 0xFF
    return bytes(data)


def _check_span(port: Port, address: int, length: int) -> None:
    if address < 0 or length < 0 or length > 8 * (port.size - address):
        raise ValueError(f"{length} bytes at address {address} do not fit in {port.size} words")
