/** Logs in the programs' formats, with made-up hosts, queues and addresses. */
export const examples: Readonly<Record<string, string>> = {
  'mlx5e with its WQE': `mlx5_core 0000:5e:00.0 eth3: Error cqe on cqn 0x41c, ci 0x2a, qn 0x12f7, opcode 0xd, syndrome 0x1, vendor syndrome 0x68
00000000: 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00
00000010: 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00
00000020: 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00
00000030: 00 00 00 00 60 10 68 01 0a 00 12 f7 00 31 5c d2
WQE DUMP: WQ size 1024 WQ cur size 0, WQE index 0x31, len: 64
00000000: 00 00 31 0a 00 12 f7 04 00 00 00 08 00 00 00 00
00000010: 00 00 00 00 c0 00 00 00 00 00 00 00 00 00 00 00
00000020: 00 00 00 42 00 04 10 00 00 00 00 02 7c 41 a0 00
00000030: 00 00 05 a8 00 04 10 00 00 00 00 02 7c 43 10 00
mlx5_core 0000:5e:00.0 eth3: ERR CQE on SQ: 0x12f7
mlx5_core 0000:5e:00.0 eth3: Error cqe on cqn 0x41c, ci 0x2b, qn 0x12f7, opcode 0xd, syndrome 0x5, vendor syndrome 0xf9
00000000: 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00
00000010: 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00
00000020: 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00
00000030: 00 00 00 00 60 10 f9 05 0a 00 12 f7 00 32 cb d2
`,
  'MPI job': `[1,4]<stderr>:mlx5: node17: got completion with error:
[1,4]<stderr>:00000000 00000000 00000000 00000000
[1,0]<stdout>:step 1200: residual 3.1e-07
[1,4]<stderr>:00000000 00000000 00000000 00000000
[1,4]<stderr>:00000000 00000000 00000000 00000000
[1,4]<stderr>:00000000 00008813 10002c51 01a7e4d2
[1,9]<stderr>:[node22:4711 :0:4711] ib_mlx5_log.c:179  Transport retry count exceeded on mlx5_0:1/IB (synd 0x15 vend 0x81 hw_synd 0/0)
[1,9]<stderr>:[node22:4711 :0:4711] ib_mlx5_log.c:179  DCI QP 0x1b3e wqe[88]: SEND s-e [rqpn 0x2c50 rlid 41] [inl len 18]
`,
  NCCL: `gpu03:8812:8890 [2] transport/net_ib.cc:1698 NCCL WARN NET/IB : Got completion from peer 192.0.2.14<41733> with status=5 opcode=0 len=0 vendor err 249 (Recv) hca mlx5_2
gpu03:8813:8893 [3] transport/net_ib.cc:1698 NCCL WARN NET/IB : Got completion from peer 192.0.2.14<50112> with status=12 opcode=0 len=0 vendor err 129 (Send) hca mlx5_3
`,
  'Many ranks': `gpu01:4101:4150 [0] transport/net_ib.cc:1698 NCCL WARN NET/IB : Got completion from peer 192.0.2.17<40112> with status=12 opcode=0 len=0 vendor err 129 (Send) localGid ::ffff:192.0.2.11 hca mlx5_1
gpu07:3907:3941 [1] transport/net_ib.cc:100 NCCL WARN NET/IB : mlx5_1:1 Got async event : port error
gpu02:5230:5281 [4] transport/net_ib.cc:1698 NCCL WARN NET/IB : Got completion from peer 192.0.2.17<40236> with status=12 opcode=0 len=0 vendor err 129 (Send) localGid ::ffff:192.0.2.12 hca mlx5_1
gpu07:3907:3952 [1] transport/net_ib.cc:1698 NCCL WARN NET/IB : Got completion from peer 192.0.2.11<51870> with status=5 opcode=0 len=0 vendor err 249 (Recv) localGid ::ffff:192.0.2.17 hca mlx5_1
`,
  'Firmware command': `mlx5_core 0000:5e:00.0: mlx5_cmd_out_err:829:(pid 4711): CREATE_QP(0x500) op_mod(0x0) failed, status limits exceeded(0x8), syndrome (0x31c0de), err(-12)
`,
  'WQE in gdb': `(gdb) x/16wx wqe
0x7f3a5c001000:	0x08070000	0x04a40100	0x08000000	0x00000000
0x7f3a5c001010:	0x3a7f0000	0x00002058	0x11aa0400	0x00000000
0x7f3a5c001020:	0x00100000	0x07b10400	0x3a7f0000	0x0000405c
0x7f3a5c001030:	0x00000000	0x07b10400	0x3a7f0000	0x0010405c
`,
};
