# Every form of xevery.isa and xlovetech.isa, as the disassembler writes it, with bits worked out from the encodings.
start:
    lt.mac a0,a1,a2                 # 00c5955b
    lt.dslliadd a0,a1,0,a2,4        # 00c5f57b
    lt.dslliadd t6,zero,3,ra,11     # 3e107ffb
    csrr a0,mxstatus                # 7c002573
    csrw ev.bias,a1                 # 7c859073
    ev.blend a0,a1,a2,a3            # 68c5850b
    ev.odd a0,t6,a5                 # 3e70150b
    ev.tally a0,-2048,-14           # 8105200b
    ev.tally a0,2040,-7             # 7ec52c0b
    ev.add a1                       # 0085a40b
    ev.total s0                     # 0000340b
    ev.lw a0,-8(a1),16              # fe25c50b
    ev.sh a0,-2(sp)                 # fea15f0b
    ev.lb a0,a2(a1)                 # 00c5e50b
    ev.count a0,a1                  # 0005f50b
    ev.assert a0                    # 0015700b
    ev.upper a0,0xfffff             # fffff52b
    ev.lerp fa0,fa1,fa2,fa3         # 6cc5f55b
    ev.scale a0,ft0,a1,rdn          # 02b0255b
    ev.swap a0,a1,(a2)              # 00b6157b
    ev.swap.aqrl a0,a1,(a2)         # 06b6157b
    ev.rol s1,8                     # 90f1
    ev.square a0                    # 1502
    ev.bany a0,a1,start             # fab504fb
