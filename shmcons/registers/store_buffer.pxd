cpdef tuple with_store(tuple buffer, address, word)
cpdef forwarded(tuple buffer, address)
cpdef tuple next_to_land(tuple buffer)
