/** Every pyverbs test that may skip on mlx5_soft0, by the start of its name, and why. */
export const skips: Record<string, string[]> = {
  'needs an EFA card': ['test_efa_srd.', 'test_efadv.'],
  'needs a GPU': ['test_cuda_dmabuf.', 'test_mlx5_cuda_umem.', 'test_mr.DmaBuf'],
  'needs a PCI device for VFIO': ['test_mlx5_vfio.'],
  'needs huge pages on the machine': [
    'test_mlx5_huge_page.',
    'test_odp.OdpTestCase.test_odp_rc_huge_',
    'test_parent_domain.ParentDomainTrafficTest.test_huge_page',
  ],
  'libmlx5 has no atomic write': ['test_qpex.QpExTestCase.test_qp_ex_rc_atomic_write'],
  'multicast is not modelled': [
    'test_rdmacm.CMTestCase.test_rdmacm_async_multicast_',
    'test_rdmacm.CMTestCase.test_rdmacm_async_ex_',
  ],
  'reserved QP numbers are not modelled': ['test_mlx5_rdmacm.'],
  'tag matching is not modelled': ['test_tag_matching.'],
  'signatures and encryption are not modelled': ['test_mlx5_crypto.', 'test_mlx5_mkey.Mlx5MkeyTest.test_mkey_sig_'],
  'CQE compression is not modelled': ['test_mlx5_cq.DvCqTest.test_dv_cq_compression'],
  'the atomic operations of device memory are not modelled': ['test_mlx5_dm_ops.'],
  "mlx5's steering, port queries and VARs are not modelled": [
    'test_mlx5_dr.',
    'test_mlx5_flow.',
    'test_mlx5_query_port.',
    'test_mlx5_var.',
  ],
  'pacing, scheduling, LAG and congestion control are not modelled': [
    'test_mlx5_pp.',
    'test_mlx5_sched.',
    'test_mlx5_lag_affinity.',
    'test_mlx5_udp_sport.',
    'test_mlx5_dc.DCTest.test_dc_ah_to_qp_mapping',
  ],
};

/** These skip unless port 1 is Ethernet. */
export const needEthernet = [
  'test_addr.AHTest.test_create_ah_roce',
  'test_flow.',
  'test_mlx5_timestamp.TimeStampTest.test_timestamp_free_running_recv_raw',
  'test_mlx5_timestamp.TimeStampTest.test_timestamp_free_running_send_raw',
  'test_mlx5_timestamp.TimeStampTest.test_timestamp_real_time_raw',
  'test_qp.QPTest.test_create_raw_qp',
  'test_qp.QPTest.test_query_raw_qp',
  'test_rss_traffic.',
];
