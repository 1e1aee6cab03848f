#include "critical.h"
bool held;

active [PROCS] proctype seat() {
again:
    !held;
    if
    :: d_step { !held; held = true }
    :: held -> goto again
    fi;
    critical();
    held = false
}
