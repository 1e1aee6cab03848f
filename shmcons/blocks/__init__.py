"""Blocks: the files of shared memory behind every handle, and the kernel locks on them.

header    the bytes in front of a block's registers
folder    where the files lie, and whose may be trusted
kernel    descriptors and mappings that survive a program which closes descriptors
block     making a file into a block, and attaching one
seats     locks on single bytes: seats, and the mark that a block is open
named     blocks that processes find by name
owned     blocks that go with their creator
cleanup   the shell that removes those after a kill
logout    whether systemd would delete the blocks
limits    the memory and processes that this process may still take
"""
