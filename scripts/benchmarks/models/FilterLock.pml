#include "critical.h"
byte room[PROCS], last[PROCS];

active [PROCS] proctype seat() {
    byte mine, other;
    for (mine : 1 .. PROCS - 1) {
        room[_pid] = mine;
        last[mine] = _pid;
        for (other : 0 .. PROCS - 1) {
            do
            :: other == _pid || room[other] < mine -> break
            :: else -> if :: last[mine] != _pid -> break :: else fi
            od
        };
        other = 0
    };
    critical();
    room[_pid] = 0
}
