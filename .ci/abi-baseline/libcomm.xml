<abi-corpus version='2.1' soname='libcomm.so.1'>
  <elf-function-symbols>
    <elf-symbol name='comm_abort' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_accept' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_access' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_allgather' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_allgatherv' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_alloc' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_allreduce' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_alltoall' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_alltoallv' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_atomic' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_barrier' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_bcast' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_cancel' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_collective' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_collective_query' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_compare_swap' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_config_create' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_config_destroy' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_config_set' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_config_set_oob' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_connect' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_context_arm' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_context_dump' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_context_fd' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_drain' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_exact_sum' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_exscan' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_finalize' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_flush' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_free' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_gather' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_gatherv' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_get' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_group_ack_failure' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_group_agree' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_group_create' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_group_dup' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_group_failed' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_group_free' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_group_process' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_group_rank_of' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_group_release' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_group_revoke' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_group_set_name' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_group_shrink' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_group_split' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_group_split_node' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_group_survivors' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_group_translate' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_iaccept' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_iaccess' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_iallgather' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_iallgatherv' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_iallreduce' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_ialltoall' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_ialltoallv' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_iatomic' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_ibarrier' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_ibcast' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_icollective' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_icompare_swap' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_iconnect' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_iexact_sum' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_iexscan' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_igather' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_igatherv' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_iget' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_igroup_create' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_igroup_dup' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_igroup_split' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_igroup_split_node' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_init' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_iput' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_iput_signal' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_irecv' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_irecv_claimed' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_irecv_data' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_irecv_list' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_irecv_masked' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_irecv_resumable' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_irecv_strided' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_ireduce' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_ireduce_scatter' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_ireduce_scatterv' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_iscan' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_iscatter' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_iscatterv' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_isend' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_isend_active' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_isend_data' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_isend_list' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_isend_strided' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_isignal_wait' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_join_parent' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_lanes' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_last_error' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_listen' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_listener_address' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_listener_close' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_lock' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_lookup' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_on_completion' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_op_create' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_op_free' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_probe' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_probe_masked' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_progress' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_publish' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_put' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_put_signal' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_query' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_rank' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_recv' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_recv_alloc' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_recv_claimed' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_recv_data' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_recv_list' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_recv_masked' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_recv_or' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_recv_strided' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_reduce' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_reduce_local' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_reduce_scatter' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_reduce_scatterv' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_region_deregister' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_region_key' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_region_map' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_region_register' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_region_unmap' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_request_create' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_request_end' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_request_filter' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_request_peek' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_request_release' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_scan' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_scatter' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_scatterv' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_self' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_send' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_send_active' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_send_begin' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_send_data' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_send_list' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_send_or' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_send_strided' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_sendrecv' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_service_set_affinity' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_set_handler' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_set_last_error' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_set_orphan_policy' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_set_progress_callback' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_set_words' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_signal_wait' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_size' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_spawn' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_strerror' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_test' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_time' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_unlock' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_wait' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_wait_all' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_wait_any' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_world' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-function-symbols>
  <abi-instr address-size='64' path='error.c' language='LANG_C11'>
    <type-decl name='char' size-in-bits='8' id='a84c031d'/>
    <enum-decl name='comm_status_t' naming-typedef-id='7744e840' id='dea0d7d4'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='COMM_OK' value='0'/>
      <enumerator name='COMM_PENDING' value='1'/>
      <enumerator name='COMM_ERR_INVALID' value='-1'/>
      <enumerator name='COMM_ERR_NO_MEMORY' value='-2'/>
      <enumerator name='COMM_ERR_UNSUPPORTED' value='-3'/>
      <enumerator name='COMM_ERR_CONFIG' value='-4'/>
      <enumerator name='COMM_ERR_UNREACHABLE' value='-5'/>
      <enumerator name='COMM_ERR_TIMEOUT' value='-6'/>
      <enumerator name='COMM_ERR_TRUNCATED' value='-7'/>
      <enumerator name='COMM_ERR_CANCELED' value='-8'/>
      <enumerator name='COMM_ERR_PEER_FAILED' value='-9'/>
      <enumerator name='COMM_ERR_PEER_CLOSED' value='-10'/>
      <enumerator name='COMM_ERR_REVOKED' value='-11'/>
      <enumerator name='COMM_ERR_MISMATCH' value='-12'/>
      <enumerator name='COMM_ERR_ACCESS' value='-13'/>
      <enumerator name='COMM_ERR_LIMIT' value='-14'/>
      <enumerator name='COMM_ERR_IO' value='-15'/>
    </enum-decl>
    <typedef-decl name='comm_status_t' type-id='dea0d7d4' id='7744e840'/>
    <type-decl name='unnamed-enum-underlying-type-32' is-anonymous='yes' size-in-bits='32' alignment-in-bits='32' id='9cac1fee'/>
    <qualified-type-def type-id='a84c031d' const='yes' id='9b45d938'/>
    <pointer-type-def type-id='9b45d938' size-in-bits='64' id='80f4b756'/>
    <type-decl name='variadic parameter type' id='2c1145c5'/>
    <function-decl name='comm_strerror' mangled-name='comm_strerror' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_strerror@@COMM_1'>
      <parameter type-id='7744e840'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='comm_last_error' mangled-name='comm_last_error' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_last_error@@COMM_1'>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='comm_set_last_error' mangled-name='comm_set_last_error' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_set_last_error@@COMM_1'>
      <parameter type-id='7744e840'/>
      <parameter type-id='80f4b756'/>
      <parameter is-variadic='yes'/>
      <return type-id='7744e840'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='settings.c' language='LANG_C11'>
    <type-decl name='int' size-in-bits='32' id='95e97e5e'/>
    <typedef-decl name='comm_config_t' type-id='64a43374' id='d9f7cc00'/>
    <typedef-decl name='comm_oob_allgather_fn' type-id='9aa9b18f' id='ca216255'/>
    <typedef-decl name='size_t' type-id='f0981eeb' id='b59d7dce'/>
    <type-decl name='unsigned long int' size-in-bits='64' id='f0981eeb'/>
    <pointer-type-def type-id='d9f7cc00' size-in-bits='64' id='0689bef7'/>
    <pointer-type-def type-id='0689bef7' size-in-bits='64' id='27d775e7'/>
    <pointer-type-def type-id='60bfa96b' size-in-bits='64' id='9aa9b18f'/>
    <pointer-type-def type-id='48b5725f' size-in-bits='64' id='eaa32e2f'/>
    <type-decl name='void' id='48b5725f'/>
    <class-decl name='comm_config' is-struct='yes' visibility='default' is-declaration-only='yes' id='64a43374'/>
    <function-decl name='comm_config_create' mangled-name='comm_config_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_config_create@@COMM_1'>
      <parameter type-id='27d775e7'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_config_set' mangled-name='comm_config_set' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_config_set@@COMM_1'>
      <parameter type-id='0689bef7'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_config_set_oob' mangled-name='comm_config_set_oob' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_config_set_oob@@COMM_1'>
      <parameter type-id='0689bef7'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='ca216255'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_config_destroy' mangled-name='comm_config_destroy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_config_destroy@@COMM_1'>
      <parameter type-id='0689bef7'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-type size-in-bits='64' id='60bfa96b'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='95e97e5e'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='access.c' language='LANG_C11'>
    <enum-decl name='comm_action_t' naming-typedef-id='b22da530' id='83253cd4'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='COMM_PUT' value='0'/>
      <enumerator name='COMM_GET' value='1'/>
      <enumerator name='COMM_ACCUMULATE' value='2'/>
      <enumerator name='COMM_REPLACE' value='3'/>
      <enumerator name='COMM_FETCH' value='4'/>
      <enumerator name='COMM_COMPARE_SWAP' value='5'/>
    </enum-decl>
    <enum-decl name='comm_lock_t' naming-typedef-id='57118c35' id='3465eac1'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='COMM_LOCK_SHARED' value='0'/>
      <enumerator name='COMM_LOCK_EXCLUSIVE' value='1'/>
    </enum-decl>
    <enum-decl name='comm_op_t' naming-typedef-id='215d45d5' id='da2be719'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='COMM_SUM' value='0'/>
      <enumerator name='COMM_PROD' value='1'/>
      <enumerator name='COMM_MIN' value='2'/>
      <enumerator name='COMM_MAX' value='3'/>
      <enumerator name='COMM_AVG' value='4'/>
      <enumerator name='COMM_BAND' value='5'/>
      <enumerator name='COMM_BOR' value='6'/>
      <enumerator name='COMM_BXOR' value='7'/>
      <enumerator name='COMM_LAND' value='8'/>
      <enumerator name='COMM_LOR' value='9'/>
      <enumerator name='COMM_MINLOC' value='10'/>
      <enumerator name='COMM_MAXLOC' value='11'/>
      <enumerator name='COMM_LXOR' value='12'/>
      <enumerator name='COMM_OP_RANGE' value='2147483647'/>
    </enum-decl>
    <enum-decl name='comm_type_t' naming-typedef-id='baaac602' id='b6553f5e'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='COMM_INT8' value='0'/>
      <enumerator name='COMM_INT16' value='1'/>
      <enumerator name='COMM_INT32' value='2'/>
      <enumerator name='COMM_INT64' value='3'/>
      <enumerator name='COMM_UINT8' value='4'/>
      <enumerator name='COMM_UINT16' value='5'/>
      <enumerator name='COMM_UINT32' value='6'/>
      <enumerator name='COMM_UINT64' value='7'/>
      <enumerator name='COMM_FLOAT16' value='8'/>
      <enumerator name='COMM_BFLOAT16' value='9'/>
      <enumerator name='COMM_FLOAT' value='10'/>
      <enumerator name='COMM_DOUBLE' value='11'/>
      <enumerator name='COMM_INT32_LOC' value='12'/>
      <enumerator name='COMM_INT64_LOC' value='13'/>
      <enumerator name='COMM_FLOAT_LOC' value='14'/>
      <enumerator name='COMM_DOUBLE_LOC' value='15'/>
      <enumerator name='COMM_LONG_DOUBLE' value='16'/>
      <enumerator name='COMM_FLOAT_COMPLEX' value='17'/>
      <enumerator name='COMM_DOUBLE_COMPLEX' value='18'/>
      <enumerator name='COMM_LONG_DOUBLE_COMPLEX' value='19'/>
      <enumerator name='COMM_INT16_INT' value='20'/>
      <enumerator name='COMM_INT64_INT' value='21'/>
      <enumerator name='COMM_DOUBLE_INT' value='22'/>
      <enumerator name='COMM_LONG_DOUBLE_INT' value='23'/>
    </enum-decl>
    <type-decl name='long int' size-in-bits='64' id='95e97e5f'/>
    <class-decl name='comm_access_t' size-in-bits='1088' is-struct='yes' naming-typedef-id='5951c04c' visibility='default' id='22001317'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='action' type-id='b22da530' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='type' type-id='baaac602' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='op' type-id='215d45d5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='flags' type-id='f0981eec' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='offset' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='blocks' type-id='729357b2' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='block_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='operand' type-id='5928f01a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='result' type-id='5928f01a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='expected' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='reserved' type-id='c5bff621' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='comm_blocks_t' size-in-bits='256' is-struct='yes' naming-typedef-id='56890a7c' visibility='default' id='e3a0d02f'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='offset' type-id='fc84bffe' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='length' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='stride' type-id='fc84bffe' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='comm_data' size-in-bits='256' is-struct='yes' visibility='default' id='240e2f8a'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='base' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='length' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='packer' type-id='2d40a666' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='arg' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='comm_key_t' size-in-bits='512' is-struct='yes' naming-typedef-id='e3061f73' visibility='default' id='5251e0fa'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='opaque' type-id='c5d13f42' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='comm_packer_t' size-in-bits='128' is-struct='yes' naming-typedef-id='d600b058' visibility='default' id='0942304b'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='pack' type-id='7f237481' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='unpack' type-id='7f237481' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__uint64_t' type-id='f0981eeb' id='8910171f'/>
    <typedef-decl name='comm_access_t' type-id='22001317' id='5951c04c'/>
    <typedef-decl name='comm_action_t' type-id='83253cd4' id='b22da530'/>
    <typedef-decl name='comm_blocks_t' type-id='e3a0d02f' id='56890a7c'/>
    <typedef-decl name='comm_context_t' type-id='2ba185e5' id='0300f433'/>
    <typedef-decl name='comm_data_t' type-id='240e2f8a' id='5928f01a'/>
    <typedef-decl name='comm_key_t' type-id='5251e0fa' id='e3061f73'/>
    <typedef-decl name='comm_lock_t' type-id='3465eac1' id='57118c35'/>
    <typedef-decl name='comm_op_t' type-id='da2be719' id='215d45d5'/>
    <typedef-decl name='comm_packer_t' type-id='0942304b' id='d600b058'/>
    <typedef-decl name='comm_request_t' type-id='d80f1e57' id='39d5924d'/>
    <typedef-decl name='comm_type_t' type-id='b6553f5e' id='baaac602'/>
    <typedef-decl name='ptrdiff_t' type-id='95e97e5f' id='fc84bffe'/>
    <typedef-decl name='uint64_t' type-id='8910171f' id='9c313c2d'/>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='192' id='c5bff621'>
      <subrange length='3' type-id='f0981eeb' id='56f209d2'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='512' id='c5d13f42'>
      <subrange length='8' type-id='f0981eeb' id='56e0c0b1'/>
    </array-type-def>
    <type-decl name='unsigned int' size-in-bits='32' id='f0981eec'/>
    <pointer-type-def type-id='0300f433' size-in-bits='64' id='b43d01a4'/>
    <pointer-type-def type-id='39d5924d' size-in-bits='64' id='f45c9e12'/>
    <pointer-type-def type-id='f45c9e12' size-in-bits='64' id='e5cd1228'/>
    <qualified-type-def type-id='5951c04c' const='yes' id='d0a8db9c'/>
    <pointer-type-def type-id='d0a8db9c' size-in-bits='64' id='2fd1df82'/>
    <qualified-type-def type-id='56890a7c' const='yes' id='ccf960ec'/>
    <pointer-type-def type-id='ccf960ec' size-in-bits='64' id='729357b2'/>
    <qualified-type-def type-id='5928f01a' const='yes' id='9744fa0a'/>
    <pointer-type-def type-id='9744fa0a' size-in-bits='64' id='4195c060'/>
    <qualified-type-def type-id='e3061f73' const='yes' id='82552143'/>
    <pointer-type-def type-id='82552143' size-in-bits='64' id='9503984b'/>
    <qualified-type-def type-id='d600b058' const='yes' id='167fd7e8'/>
    <pointer-type-def type-id='167fd7e8' size-in-bits='64' id='2d40a666'/>
    <pointer-type-def type-id='7c6c2e75' size-in-bits='64' id='7f237481'/>
    <function-decl name='comm_access' mangled-name='comm_access' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_access@@COMM_1'>
      <parameter type-id='b43d01a4'/>
      <parameter type-id='9503984b'/>
      <parameter type-id='2fd1df82'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_iaccess' mangled-name='comm_iaccess' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_iaccess@@COMM_1'>
      <parameter type-id='b43d01a4'/>
      <parameter type-id='9503984b'/>
      <parameter type-id='2fd1df82'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_flush' mangled-name='comm_flush' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_flush@@COMM_1'>
      <parameter type-id='b43d01a4'/>
      <parameter type-id='9503984b'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_lock' mangled-name='comm_lock' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_lock@@COMM_1'>
      <parameter type-id='b43d01a4'/>
      <parameter type-id='9503984b'/>
      <parameter type-id='57118c35'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_unlock' mangled-name='comm_unlock' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_unlock@@COMM_1'>
      <parameter type-id='b43d01a4'/>
      <parameter type-id='9503984b'/>
      <return type-id='7744e840'/>
    </function-decl>
    <class-decl name='comm_context' is-struct='yes' visibility='default' is-declaration-only='yes' id='2ba185e5'/>
    <class-decl name='comm_request' is-struct='yes' visibility='default' is-declaration-only='yes' id='d80f1e57'/>
    <function-type size-in-bits='64' id='7c6c2e75'>
      <parameter type-id='4195c060'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='active.c' language='LANG_C11'>
    <class-decl name='comm_info_t' size-in-bits='384' is-struct='yes' naming-typedef-id='b10b4dd2' visibility='default' id='05546b69'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='source' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='status' type-id='7744e840' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='tag' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='length' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='reserved' type-id='c5bff621' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='comm_completion_fn' type-id='919f740d' id='de1edda0'/>
    <typedef-decl name='comm_group_t' type-id='3299746d' id='07852cc3'/>
    <typedef-decl name='comm_handler_fn' type-id='3eb47040' id='5dced1cc'/>
    <typedef-decl name='comm_info_t' type-id='05546b69' id='b10b4dd2'/>
    <pointer-type-def type-id='07852cc3' size-in-bits='64' id='2382369c'/>
    <qualified-type-def type-id='b10b4dd2' const='yes' id='c71577e2'/>
    <pointer-type-def type-id='c71577e2' size-in-bits='64' id='2ecb8fd8'/>
    <pointer-type-def type-id='0e57c1f6' size-in-bits='64' id='3eb47040'/>
    <pointer-type-def type-id='e77f1af1' size-in-bits='64' id='919f740d'/>
    <function-decl name='comm_set_handler' mangled-name='comm_set_handler' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_set_handler@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='5dced1cc'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_send_active' mangled-name='comm_send_active' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_send_active@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_isend_active' mangled-name='comm_isend_active' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_isend_active@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_on_completion' mangled-name='comm_on_completion' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_on_completion@@COMM_1'>
      <parameter type-id='e5cd1228'/>
      <parameter type-id='de1edda0'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='7744e840'/>
    </function-decl>
    <class-decl name='comm_group' is-struct='yes' visibility='default' is-declaration-only='yes' id='3299746d'/>
    <function-type size-in-bits='64' id='0e57c1f6'>
      <parameter type-id='2382369c'/>
      <parameter type-id='2ecb8fd8'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='e77f1af1'>
      <parameter type-id='2ecb8fd8'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='collective.c' language='LANG_C11'>
    <enum-decl name='comm_collective_t' naming-typedef-id='f9a4a1da' id='9399e46e'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='COMM_COLLECTIVE_BARRIER' value='0'/>
      <enumerator name='COMM_COLLECTIVE_BCAST' value='1'/>
      <enumerator name='COMM_COLLECTIVE_GATHER' value='2'/>
      <enumerator name='COMM_COLLECTIVE_GATHERV' value='3'/>
      <enumerator name='COMM_COLLECTIVE_SCATTER' value='4'/>
      <enumerator name='COMM_COLLECTIVE_SCATTERV' value='5'/>
      <enumerator name='COMM_COLLECTIVE_ALLGATHER' value='6'/>
      <enumerator name='COMM_COLLECTIVE_ALLGATHERV' value='7'/>
      <enumerator name='COMM_COLLECTIVE_ALLTOALL' value='8'/>
      <enumerator name='COMM_COLLECTIVE_ALLTOALLV' value='9'/>
      <enumerator name='COMM_COLLECTIVE_REDUCE' value='10'/>
      <enumerator name='COMM_COLLECTIVE_ALLREDUCE' value='11'/>
      <enumerator name='COMM_COLLECTIVE_REDUCE_SCATTER' value='12'/>
      <enumerator name='COMM_COLLECTIVE_REDUCE_SCATTERV' value='13'/>
      <enumerator name='COMM_COLLECTIVE_SCAN' value='14'/>
      <enumerator name='COMM_COLLECTIVE_EXSCAN' value='15'/>
      <enumerator name='COMM_COLLECTIVE_EXCHANGE' value='16'/>
    </enum-decl>
    <class-decl name='comm_collective_info_t' size-in-bits='512' is-struct='yes' naming-typedef-id='1bd8a379' visibility='default' id='fd792af8'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='accelerated' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='provider' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='algorithm' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='reserved' type-id='81c40843' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='comm_collective_info_t' type-id='fd792af8' id='1bd8a379'/>
    <typedef-decl name='comm_collective_t' type-id='9399e46e' id='f9a4a1da'/>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='320' id='81c40843'>
      <subrange length='5' type-id='f0981eeb' id='53010e10'/>
    </array-type-def>
    <pointer-type-def type-id='1bd8a379' size-in-bits='64' id='00467ede'/>
    <qualified-type-def type-id='b59d7dce' const='yes' id='d0fa5dde'/>
    <pointer-type-def type-id='d0fa5dde' size-in-bits='64' id='ee21e71c'/>
    <function-decl name='comm_barrier' mangled-name='comm_barrier' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_barrier@@COMM_1'>
      <parameter type-id='2382369c'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_ibarrier' mangled-name='comm_ibarrier' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_ibarrier@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_bcast' mangled-name='comm_bcast' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_bcast@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_ibcast' mangled-name='comm_ibcast' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_ibcast@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_gather' mangled-name='comm_gather' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_gather@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_igather' mangled-name='comm_igather' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_igather@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_scatter' mangled-name='comm_scatter' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_scatter@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_iscatter' mangled-name='comm_iscatter' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_iscatter@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_allgather' mangled-name='comm_allgather' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_allgather@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_iallgather' mangled-name='comm_iallgather' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_iallgather@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_alltoall' mangled-name='comm_alltoall' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_alltoall@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_ialltoall' mangled-name='comm_ialltoall' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_ialltoall@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_gatherv' mangled-name='comm_gatherv' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_gatherv@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='ee21e71c'/>
      <parameter type-id='ee21e71c'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_igatherv' mangled-name='comm_igatherv' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_igatherv@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='ee21e71c'/>
      <parameter type-id='ee21e71c'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_scatterv' mangled-name='comm_scatterv' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_scatterv@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='ee21e71c'/>
      <parameter type-id='ee21e71c'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_iscatterv' mangled-name='comm_iscatterv' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_iscatterv@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='ee21e71c'/>
      <parameter type-id='ee21e71c'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_allgatherv' mangled-name='comm_allgatherv' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_allgatherv@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='ee21e71c'/>
      <parameter type-id='ee21e71c'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_iallgatherv' mangled-name='comm_iallgatherv' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_iallgatherv@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='ee21e71c'/>
      <parameter type-id='ee21e71c'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_alltoallv' mangled-name='comm_alltoallv' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_alltoallv@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='ee21e71c'/>
      <parameter type-id='ee21e71c'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='ee21e71c'/>
      <parameter type-id='ee21e71c'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_ialltoallv' mangled-name='comm_ialltoallv' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_ialltoallv@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='ee21e71c'/>
      <parameter type-id='ee21e71c'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='ee21e71c'/>
      <parameter type-id='ee21e71c'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_reduce' mangled-name='comm_reduce' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_reduce@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='baaac602'/>
      <parameter type-id='215d45d5'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_ireduce' mangled-name='comm_ireduce' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_ireduce@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='baaac602'/>
      <parameter type-id='215d45d5'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_allreduce' mangled-name='comm_allreduce' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_allreduce@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='baaac602'/>
      <parameter type-id='215d45d5'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_iallreduce' mangled-name='comm_iallreduce' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_iallreduce@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='baaac602'/>
      <parameter type-id='215d45d5'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_reduce_scatter' mangled-name='comm_reduce_scatter' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_reduce_scatter@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='baaac602'/>
      <parameter type-id='215d45d5'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_ireduce_scatter' mangled-name='comm_ireduce_scatter' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_ireduce_scatter@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='baaac602'/>
      <parameter type-id='215d45d5'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_reduce_scatterv' mangled-name='comm_reduce_scatterv' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_reduce_scatterv@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='ee21e71c'/>
      <parameter type-id='baaac602'/>
      <parameter type-id='215d45d5'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_ireduce_scatterv' mangled-name='comm_ireduce_scatterv' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_ireduce_scatterv@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='ee21e71c'/>
      <parameter type-id='baaac602'/>
      <parameter type-id='215d45d5'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_scan' mangled-name='comm_scan' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_scan@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='baaac602'/>
      <parameter type-id='215d45d5'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_iscan' mangled-name='comm_iscan' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_iscan@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='baaac602'/>
      <parameter type-id='215d45d5'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_exscan' mangled-name='comm_exscan' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_exscan@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='baaac602'/>
      <parameter type-id='215d45d5'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_iexscan' mangled-name='comm_iexscan' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_iexscan@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='baaac602'/>
      <parameter type-id='215d45d5'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_collective_query' mangled-name='comm_collective_query' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_collective_query@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='f9a4a1da'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='baaac602'/>
      <parameter type-id='215d45d5'/>
      <parameter type-id='00467ede'/>
      <return type-id='7744e840'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='collective_call.c' language='LANG_C11'>
    <class-decl name='comm_call_t' size-in-bits='1600' is-struct='yes' naming-typedef-id='0f537a0e' visibility='default' id='29d90e25'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='collective' type-id='f9a4a1da' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='flags' type-id='f0981eec' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='label' type-id='f0981eec' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='root' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='type' type-id='baaac602' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='op' type-id='215d45d5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='first' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='members' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='in' type-id='5928f01a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='out' type-id='5928f01a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='in_lengths' type-id='ee21e71c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='in_offsets' type-id='ee21e71c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='out_lengths' type-id='ee21e71c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='out_offsets' type-id='ee21e71c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1088'>
        <var-decl name='sends' type-id='b39c777b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1152'>
        <var-decl name='receives' type-id='b39c777b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1216'>
        <var-decl name='send_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1280'>
        <var-decl name='receive_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1344'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='comm_edge_t' size-in-bits='320' is-struct='yes' naming-typedef-id='ca812443' visibility='default' id='0d6abb50'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='peer' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='data' type-id='5928f01a' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='comm_call_t' type-id='29d90e25' id='0f537a0e'/>
    <typedef-decl name='comm_edge_t' type-id='0d6abb50' id='ca812443'/>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='256' id='85c64d26'>
      <subrange length='4' type-id='f0981eeb' id='16fe7105'/>
    </array-type-def>
    <qualified-type-def type-id='0f537a0e' const='yes' id='f1554a9e'/>
    <pointer-type-def type-id='f1554a9e' size-in-bits='64' id='9d44995c'/>
    <qualified-type-def type-id='ca812443' const='yes' id='956d0353'/>
    <pointer-type-def type-id='956d0353' size-in-bits='64' id='b39c777b'/>
    <function-decl name='comm_collective' mangled-name='comm_collective' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_collective@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='9d44995c'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_icollective' mangled-name='comm_icollective' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_icollective@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='9d44995c'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='data.c' language='LANG_C11'>
    <enum-decl name='comm_send_mode_t' naming-typedef-id='52e85314' id='e232e878'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='COMM_SEND_STANDARD' value='0'/>
      <enumerator name='COMM_SEND_SYNCHRONOUS' value='1'/>
    </enum-decl>
    <typedef-decl name='comm_send_mode_t' type-id='e232e878' id='52e85314'/>
    <pointer-type-def type-id='b10b4dd2' size-in-bits='64' id='f55de8c1'/>
    <function-decl name='comm_send_data' mangled-name='comm_send_data' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_send_data@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='4195c060'/>
      <parameter type-id='52e85314'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_isend_data' mangled-name='comm_isend_data' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_isend_data@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='4195c060'/>
      <parameter type-id='52e85314'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_recv_data' mangled-name='comm_recv_data' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_recv_data@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='4195c060'/>
      <parameter type-id='f55de8c1'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_irecv_data' mangled-name='comm_irecv_data' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_irecv_data@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='4195c060'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_irecv_resumable' mangled-name='comm_irecv_resumable' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_irecv_resumable@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='4195c060'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='dump.c' language='LANG_C11'>
    <function-decl name='comm_context_dump' mangled-name='comm_context_dump' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_context_dump@@COMM_1'>
      <parameter type-id='b43d01a4'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='7744e840'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='exact.c' language='LANG_C11'>
    <type-decl name='double' size-in-bits='64' id='a0eb0f08'/>
    <qualified-type-def type-id='a0eb0f08' const='yes' id='c80c3491'/>
    <pointer-type-def type-id='c80c3491' size-in-bits='64' id='a6370261'/>
    <pointer-type-def type-id='a0eb0f08' size-in-bits='64' id='7408d286'/>
    <function-decl name='comm_exact_sum' mangled-name='comm_exact_sum' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_exact_sum@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='a6370261'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='7408d286'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_iexact_sum' mangled-name='comm_iexact_sum' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_iexact_sum@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='a6370261'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='7408d286'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='group.c' language='LANG_C11'>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='256' id='16dc656a'>
      <subrange length='32' type-id='f0981eeb' id='ae5bde82'/>
    </array-type-def>
    <class-decl name='comm_lane_info_t' size-in-bits='1024' is-struct='yes' naming-typedef-id='e5ee3983' visibility='default' id='b9b31f66'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='16dc656a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='up' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='288'>
        <var-decl name='weight' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='bytes_sent' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='reserved' type-id='af07be37' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='comm_process_t' size-in-bits='128' is-struct='yes' naming-typedef-id='4da1cc75' visibility='default' id='06b31c94'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='job' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='rank' type-id='95e97e5e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='comm_words_t' size-in-bits='512' is-struct='yes' naming-typedef-id='1ce2edcd' visibility='default' id='09a136c4'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='call' type-id='e5f872ed' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='term' type-id='a8791f00' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='rank' type-id='7fb60c35' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='tag' type-id='52473818' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='count' type-id='34a53c58' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='reserved' type-id='e9f2c9f9' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__uint32_t' type-id='f0981eec' id='62f1140c'/>
    <typedef-decl name='comm_lane_info_t' type-id='b9b31f66' id='e5ee3983'/>
    <typedef-decl name='comm_process_t' type-id='06b31c94' id='4da1cc75'/>
    <typedef-decl name='comm_words_t' type-id='09a136c4' id='1ce2edcd'/>
    <typedef-decl name='uint32_t' type-id='62f1140c' id='8f92235e'/>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='640' id='af07be37'>
      <subrange length='10' type-id='f0981eeb' id='487da03a'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='953b12f8' size-in-bits='192' id='e9f2c9f9'>
      <subrange length='3' type-id='f0981eeb' id='56f209d2'/>
    </array-type-def>
    <pointer-type-def type-id='a84c031d' size-in-bits='64' id='26a90f95'/>
    <pointer-type-def type-id='e5ee3983' size-in-bits='64' id='2cd4036c'/>
    <pointer-type-def type-id='403dbc71' size-in-bits='64' id='e5f872ed'/>
    <pointer-type-def type-id='a628e3e6' size-in-bits='64' id='a8791f00'/>
    <pointer-type-def type-id='5af2829e' size-in-bits='64' id='34a53c58'/>
    <qualified-type-def type-id='07852cc3' const='yes' id='cc99a693'/>
    <pointer-type-def type-id='cc99a693' size-in-bits='64' id='cee1753b'/>
    <qualified-type-def type-id='1ce2edcd' const='yes' id='4288af5d'/>
    <pointer-type-def type-id='4288af5d' size-in-bits='64' id='342c3855'/>
    <pointer-type-def type-id='95e97e5e' size-in-bits='64' id='7292109c'/>
    <pointer-type-def type-id='b59d7dce' size-in-bits='64' id='78c01427'/>
    <pointer-type-def type-id='ee076206' size-in-bits='64' id='953b12f8'/>
    <pointer-type-def type-id='ba44d621' size-in-bits='64' id='7fb60c35'/>
    <pointer-type-def type-id='916bce1e' size-in-bits='64' id='52473818'/>
    <function-decl name='comm_world' mangled-name='comm_world' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_world@@COMM_1'>
      <parameter type-id='b43d01a4'/>
      <return type-id='2382369c'/>
    </function-decl>
    <function-decl name='comm_self' mangled-name='comm_self' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_self@@COMM_1'>
      <parameter type-id='b43d01a4'/>
      <return type-id='2382369c'/>
    </function-decl>
    <function-decl name='comm_rank' mangled-name='comm_rank' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_rank@@COMM_1'>
      <parameter type-id='cee1753b'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='comm_size' mangled-name='comm_size' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_size@@COMM_1'>
      <parameter type-id='cee1753b'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='comm_group_process' mangled-name='comm_group_process' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_group_process@@COMM_1'>
      <parameter type-id='cee1753b'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='4da1cc75'/>
    </function-decl>
    <function-decl name='comm_group_rank_of' mangled-name='comm_group_rank_of' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_group_rank_of@@COMM_1'>
      <parameter type-id='cee1753b'/>
      <parameter type-id='4da1cc75'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='comm_group_translate' mangled-name='comm_group_translate' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_group_translate@@COMM_1'>
      <parameter type-id='cee1753b'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='cee1753b'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='comm_group_set_name' mangled-name='comm_group_set_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_group_set_name@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='80f4b756'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_set_words' mangled-name='comm_set_words' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_set_words@@COMM_1'>
      <parameter type-id='b43d01a4'/>
      <parameter type-id='342c3855'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_group_free' mangled-name='comm_group_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_group_free@@COMM_1'>
      <parameter type-id='2382369c'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_group_release' mangled-name='comm_group_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_group_release@@COMM_1'>
      <parameter type-id='2382369c'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_lanes' mangled-name='comm_lanes' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_lanes@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='2cd4036c'/>
      <parameter type-id='78c01427'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_drain' mangled-name='comm_drain' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_drain@@COMM_1'>
      <parameter type-id='b43d01a4'/>
      <parameter type-id='2382369c'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-type size-in-bits='64' id='a628e3e6'>
      <parameter type-id='80f4b756'/>
      <return type-id='80f4b756'/>
    </function-type>
    <function-type size-in-bits='64' id='5af2829e'>
      <parameter type-id='7292109c'/>
      <return type-id='80f4b756'/>
    </function-type>
    <function-type size-in-bits='64' id='ee076206'>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='ba44d621'>
      <parameter type-id='cee1753b'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='26a90f95'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='916bce1e'>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='26a90f95'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='403dbc71'>
      <return type-id='80f4b756'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='init.c' language='LANG_C11'>
    <pointer-type-def type-id='b43d01a4' size-in-bits='64' id='4a09728a'/>
    <qualified-type-def type-id='d9f7cc00' const='yes' id='f5d02310'/>
    <pointer-type-def type-id='f5d02310' size-in-bits='64' id='30a7744e'/>
    <class-decl name='comm_config' is-struct='yes' visibility='default' is-declaration-only='yes' id='64a43375'/>
    <function-decl name='comm_init' mangled-name='comm_init' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_init@@COMM_1'>
      <parameter type-id='30a7744e'/>
      <parameter type-id='4a09728a'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_finalize' mangled-name='comm_finalize' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_finalize@@COMM_1'>
      <parameter type-id='b43d01a4'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_abort' mangled-name='comm_abort' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_abort@@COMM_1'>
      <parameter type-id='b43d01a4'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='comm_time' mangled-name='comm_time' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_time@@COMM_1'>
      <return type-id='a0eb0f08'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='launch.c' language='LANG_C11'>
    <class-decl name='comm_program_t' size-in-bits='512' is-struct='yes' naming-typedef-id='03bf44f4' visibility='default' id='c9bab961'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='command' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='ranks' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='directory' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='hosts' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='reserved' type-id='209ef23f' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='comm_program_t' type-id='c9bab961' id='03bf44f4'/>
    <array-type-def dimensions='1' type-id='eaa32e2f' size-in-bits='256' id='209ef23f'>
      <subrange length='4' type-id='f0981eeb' id='16fe7105'/>
    </array-type-def>
    <pointer-type-def type-id='2382369c' size-in-bits='64' id='9bfc2082'/>
    <qualified-type-def type-id='80f4b756' const='yes' id='b99c00c9'/>
    <pointer-type-def type-id='b99c00c9' size-in-bits='64' id='13956559'/>
    <qualified-type-def type-id='03bf44f4' const='yes' id='79b62144'/>
    <pointer-type-def type-id='79b62144' size-in-bits='64' id='07b6a02a'/>
    <function-decl name='comm_spawn' mangled-name='comm_spawn' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_spawn@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='07b6a02a'/>
      <parameter type-id='9bfc2082'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_join_parent' mangled-name='comm_join_parent' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_join_parent@@COMM_1'>
      <parameter type-id='b43d01a4'/>
      <parameter type-id='9bfc2082'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_publish' mangled-name='comm_publish' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_publish@@COMM_1'>
      <parameter type-id='b43d01a4'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_lookup' mangled-name='comm_lookup' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_lookup@@COMM_1'>
      <parameter type-id='b43d01a4'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='26a90f95'/>
      <return type-id='7744e840'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='message.c' language='LANG_C11'>
    <enum-decl name='comm_orphan_policy_t' naming-typedef-id='8839a6d9' id='69878805'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='COMM_ORPHANS_FAIL' value='0'/>
      <enumerator name='COMM_ORPHANS_FAIL_IN_WAIT' value='1'/>
      <enumerator name='COMM_ORPHANS_STAY' value='2'/>
    </enum-decl>
    <typedef-decl name='comm_failure_fn' type-id='1ce0e321' id='c7b06a32'/>
    <typedef-decl name='comm_orphan_policy_t' type-id='69878805' id='8839a6d9'/>
    <pointer-type-def type-id='b3b7876d' size-in-bits='64' id='1ce0e321'/>
    <function-decl name='comm_send' mangled-name='comm_send' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_send@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_send_or' mangled-name='comm_send_or' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_send_or@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='c7b06a32'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='comm_isend' mangled-name='comm_isend' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_isend@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_send_begin' mangled-name='comm_send_begin' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_send_begin@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_recv' mangled-name='comm_recv' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_recv@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='f55de8c1'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_recv_or' mangled-name='comm_recv_or' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_recv_or@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='c7b06a32'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='comm_irecv' mangled-name='comm_irecv' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_irecv@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_recv_masked' mangled-name='comm_recv_masked' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_recv_masked@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='f55de8c1'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_irecv_masked' mangled-name='comm_irecv_masked' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_irecv_masked@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_sendrecv' mangled-name='comm_sendrecv' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_sendrecv@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='f55de8c1'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_set_orphan_policy' mangled-name='comm_set_orphan_policy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_set_orphan_policy@@COMM_1'>
      <parameter type-id='b43d01a4'/>
      <parameter type-id='8839a6d9'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-type size-in-bits='64' id='b3b7876d'>
      <parameter type-id='7744e840'/>
      <parameter type-id='cee1753b'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='95e97e5e'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='own_request.c' language='LANG_C11'>
    <function-decl name='comm_request_create' mangled-name='comm_request_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_request_create@@COMM_1'>
      <parameter type-id='b43d01a4'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_request_end' mangled-name='comm_request_end' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_request_end@@COMM_1'>
      <parameter type-id='f45c9e12'/>
      <parameter type-id='2ecb8fd8'/>
      <return type-id='7744e840'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='probe.c' language='LANG_C11'>
    <typedef-decl name='comm_message_t' type-id='066742a1' id='95886563'/>
    <pointer-type-def type-id='95886563' size-in-bits='64' id='b4982ed8'/>
    <pointer-type-def type-id='b4982ed8' size-in-bits='64' id='3d91e6f6'/>
    <pointer-type-def type-id='eaa32e2f' size-in-bits='64' id='63e171df'/>
    <class-decl name='comm_message' is-struct='yes' visibility='default' is-declaration-only='yes' id='066742a1'/>
    <function-decl name='comm_probe' mangled-name='comm_probe' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_probe@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='f55de8c1'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_probe_masked' mangled-name='comm_probe_masked' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_probe_masked@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='3d91e6f6'/>
      <parameter type-id='f55de8c1'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_recv_alloc' mangled-name='comm_recv_alloc' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_recv_alloc@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='63e171df'/>
      <parameter type-id='f55de8c1'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_recv_claimed' mangled-name='comm_recv_claimed' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_recv_claimed@@COMM_1'>
      <parameter type-id='3d91e6f6'/>
      <parameter type-id='4195c060'/>
      <parameter type-id='f55de8c1'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_irecv_claimed' mangled-name='comm_irecv_claimed' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_irecv_claimed@@COMM_1'>
      <parameter type-id='3d91e6f6'/>
      <parameter type-id='4195c060'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='progress.c' language='LANG_C11'>
    <typedef-decl name='comm_progress_fn' type-id='b7f9d8e6' id='ede7d0ff'/>
    <qualified-type-def type-id='95e97e5e' const='yes' id='2448a865'/>
    <pointer-type-def type-id='2448a865' size-in-bits='64' id='6d60f45d'/>
    <pointer-type-def type-id='c5c76c9c' size-in-bits='64' id='b7f9d8e6'/>
    <function-decl name='comm_progress' mangled-name='comm_progress' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_progress@@COMM_1'>
      <parameter type-id='b43d01a4'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_set_progress_callback' mangled-name='comm_set_progress_callback' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_set_progress_callback@@COMM_1'>
      <parameter type-id='b43d01a4'/>
      <parameter type-id='ede7d0ff'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_context_fd' mangled-name='comm_context_fd' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_context_fd@@COMM_1'>
      <parameter type-id='b43d01a4'/>
      <parameter type-id='7292109c'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_context_arm' mangled-name='comm_context_arm' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_context_arm@@COMM_1'>
      <parameter type-id='b43d01a4'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_service_set_affinity' mangled-name='comm_service_set_affinity' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_service_set_affinity@@COMM_1'>
      <parameter type-id='b43d01a4'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='6d60f45d'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-type size-in-bits='64' id='c5c76c9c'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='query.c' language='LANG_C11'>
    <class-decl name='comm_fact_t' size-in-bits='1024' is-struct='yes' naming-typedef-id='26812918' visibility='default' id='7a38532b'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='topic' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='value' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='help' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='origin' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='fallback' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='allowed' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='number' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='reserved' type-id='c5d13f42' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='comm_fact_fn' type-id='6eabd243' id='f37f9f00'/>
    <typedef-decl name='comm_fact_t' type-id='7a38532b' id='26812918'/>
    <qualified-type-def type-id='26812918' const='yes' id='5261d308'/>
    <pointer-type-def type-id='5261d308' size-in-bits='64' id='d1ff5e86'/>
    <pointer-type-def type-id='90e7ce5f' size-in-bits='64' id='6eabd243'/>
    <function-decl name='comm_query' mangled-name='comm_query' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_query@@COMM_1'>
      <parameter type-id='b43d01a4'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='f37f9f00'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-type size-in-bits='64' id='90e7ce5f'>
      <parameter type-id='d1ff5e86'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='recovery.c' language='LANG_C11'>
    <pointer-type-def type-id='9c313c2d' size-in-bits='64' id='5d6479ae'/>
    <function-decl name='comm_group_failed' mangled-name='comm_group_failed' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_group_failed@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='7292109c'/>
      <parameter type-id='78c01427'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_group_ack_failure' mangled-name='comm_group_ack_failure' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_group_ack_failure@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_group_revoke' mangled-name='comm_group_revoke' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_group_revoke@@COMM_1'>
      <parameter type-id='2382369c'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_group_agree' mangled-name='comm_group_agree' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_group_agree@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='5d6479ae'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_group_shrink' mangled-name='comm_group_shrink' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_group_shrink@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='9bfc2082'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_group_survivors' mangled-name='comm_group_survivors' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_group_survivors@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='9bfc2082'/>
      <return type-id='7744e840'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='reduction.c' language='LANG_C11'>
    <typedef-decl name='comm_op_fn' type-id='7ea4c985' id='40a7a5c3'/>
    <pointer-type-def type-id='215d45d5' size-in-bits='64' id='8760f78c'/>
    <pointer-type-def type-id='06f0baa1' size-in-bits='64' id='7ea4c985'/>
    <function-decl name='comm_op_create' mangled-name='comm_op_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_op_create@@COMM_1'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='40a7a5c3'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='f0981eec'/>
      <parameter type-id='8760f78c'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_op_free' mangled-name='comm_op_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_op_free@@COMM_1'>
      <parameter type-id='215d45d5'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_reduce_local' mangled-name='comm_reduce_local' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_reduce_local@@COMM_1'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='baaac602'/>
      <parameter type-id='215d45d5'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-type size-in-bits='64' id='06f0baa1'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='baaac602'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='region.c' language='LANG_C11'>
    <enum-decl name='comm_until_t' naming-typedef-id='4d899560' id='eca223f4'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='COMM_UNTIL_EQUAL' value='0'/>
      <enumerator name='COMM_UNTIL_NOT_EQUAL' value='1'/>
      <enumerator name='COMM_UNTIL_AT_LEAST' value='2'/>
    </enum-decl>
    <typedef-decl name='comm_region_t' type-id='892fd9c6' id='6746ccb2'/>
    <typedef-decl name='comm_until_t' type-id='eca223f4' id='4d899560'/>
    <pointer-type-def type-id='6746ccb2' size-in-bits='64' id='fbe2261d'/>
    <pointer-type-def type-id='fbe2261d' size-in-bits='64' id='bc022895'/>
    <qualified-type-def type-id='6746ccb2' const='yes' id='f3e9ffa2'/>
    <pointer-type-def type-id='f3e9ffa2' size-in-bits='64' id='815d4318'/>
    <qualified-type-def type-id='9c313c2d' const='yes' id='c3b7ba7d'/>
    <pointer-type-def type-id='c3b7ba7d' size-in-bits='64' id='713a56f5'/>
    <function-decl name='comm_alloc' mangled-name='comm_alloc' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_alloc@@COMM_1'>
      <parameter type-id='b43d01a4'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='63e171df'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_free' mangled-name='comm_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_free@@COMM_1'>
      <parameter type-id='b43d01a4'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='comm_region_register' mangled-name='comm_region_register' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_region_register@@COMM_1'>
      <parameter type-id='b43d01a4'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='f0981eec'/>
      <parameter type-id='bc022895'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_region_key' mangled-name='comm_region_key' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_region_key@@COMM_1'>
      <parameter type-id='815d4318'/>
      <return type-id='e3061f73'/>
    </function-decl>
    <function-decl name='comm_region_deregister' mangled-name='comm_region_deregister' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_region_deregister@@COMM_1'>
      <parameter type-id='fbe2261d'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_signal_wait' mangled-name='comm_signal_wait' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_signal_wait@@COMM_1'>
      <parameter type-id='b43d01a4'/>
      <parameter type-id='713a56f5'/>
      <parameter type-id='4d899560'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='5d6479ae'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_isignal_wait' mangled-name='comm_isignal_wait' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_isignal_wait@@COMM_1'>
      <parameter type-id='b43d01a4'/>
      <parameter type-id='713a56f5'/>
      <parameter type-id='4d899560'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='5d6479ae'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_region_map' mangled-name='comm_region_map' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_region_map@@COMM_1'>
      <parameter type-id='b43d01a4'/>
      <parameter type-id='9503984b'/>
      <parameter type-id='f0981eec'/>
      <parameter type-id='63e171df'/>
      <parameter type-id='78c01427'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_region_unmap' mangled-name='comm_region_unmap' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_region_unmap@@COMM_1'>
      <parameter type-id='b43d01a4'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='7744e840'/>
    </function-decl>
    <class-decl name='comm_region' is-struct='yes' visibility='default' is-declaration-only='yes' id='892fd9c6'/>
  </abi-instr>
  <abi-instr address-size='64' path='request.c' language='LANG_C11'>
    <typedef-decl name='comm_filter_fn' type-id='0f3969a4' id='3db712b8'/>
    <pointer-type-def type-id='6bff07f2' size-in-bits='64' id='0f3969a4'/>
    <function-decl name='comm_test' mangled-name='comm_test' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_test@@COMM_1'>
      <parameter type-id='e5cd1228'/>
      <parameter type-id='f55de8c1'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_wait' mangled-name='comm_wait' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_wait@@COMM_1'>
      <parameter type-id='e5cd1228'/>
      <parameter type-id='f55de8c1'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_request_peek' mangled-name='comm_request_peek' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_request_peek@@COMM_1'>
      <parameter type-id='f45c9e12'/>
      <parameter type-id='f55de8c1'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_request_release' mangled-name='comm_request_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_request_release@@COMM_1'>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_wait_all' mangled-name='comm_wait_all' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_wait_all@@COMM_1'>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='e5cd1228'/>
      <parameter type-id='f55de8c1'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_wait_any' mangled-name='comm_wait_any' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_wait_any@@COMM_1'>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='e5cd1228'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='78c01427'/>
      <parameter type-id='f55de8c1'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_request_filter' mangled-name='comm_request_filter' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_request_filter@@COMM_1'>
      <parameter type-id='f45c9e12'/>
      <parameter type-id='3db712b8'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_cancel' mangled-name='comm_cancel' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_cancel@@COMM_1'>
      <parameter type-id='f45c9e12'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-type size-in-bits='64' id='6bff07f2'>
      <parameter type-id='f55de8c1'/>
      <parameter type-id='26a90f95'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='rma.c' language='LANG_C11'>
    <enum-decl name='comm_atomic_t' naming-typedef-id='a454001f' id='0edfea33'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='COMM_ATOMIC_ADD' value='0'/>
      <enumerator name='COMM_ATOMIC_AND' value='1'/>
      <enumerator name='COMM_ATOMIC_OR' value='2'/>
      <enumerator name='COMM_ATOMIC_XOR' value='3'/>
      <enumerator name='COMM_ATOMIC_SWAP' value='4'/>
    </enum-decl>
    <typedef-decl name='comm_atomic_t' type-id='0edfea33' id='a454001f'/>
    <function-decl name='comm_put' mangled-name='comm_put' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_put@@COMM_1'>
      <parameter type-id='b43d01a4'/>
      <parameter type-id='9503984b'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_iput' mangled-name='comm_iput' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_iput@@COMM_1'>
      <parameter type-id='b43d01a4'/>
      <parameter type-id='9503984b'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_get' mangled-name='comm_get' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_get@@COMM_1'>
      <parameter type-id='b43d01a4'/>
      <parameter type-id='9503984b'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_iget' mangled-name='comm_iget' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_iget@@COMM_1'>
      <parameter type-id='b43d01a4'/>
      <parameter type-id='9503984b'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_atomic' mangled-name='comm_atomic' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_atomic@@COMM_1'>
      <parameter type-id='b43d01a4'/>
      <parameter type-id='9503984b'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='a454001f'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='5d6479ae'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_iatomic' mangled-name='comm_iatomic' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_iatomic@@COMM_1'>
      <parameter type-id='b43d01a4'/>
      <parameter type-id='9503984b'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='a454001f'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='5d6479ae'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_compare_swap' mangled-name='comm_compare_swap' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_compare_swap@@COMM_1'>
      <parameter type-id='b43d01a4'/>
      <parameter type-id='9503984b'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='5d6479ae'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_icompare_swap' mangled-name='comm_icompare_swap' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_icompare_swap@@COMM_1'>
      <parameter type-id='b43d01a4'/>
      <parameter type-id='9503984b'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='5d6479ae'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_put_signal' mangled-name='comm_put_signal' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_put_signal@@COMM_1'>
      <parameter type-id='b43d01a4'/>
      <parameter type-id='9503984b'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='a454001f'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_iput_signal' mangled-name='comm_iput_signal' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_iput_signal@@COMM_1'>
      <parameter type-id='b43d01a4'/>
      <parameter type-id='9503984b'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='a454001f'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='scatter.c' language='LANG_C11'>
    <array-type-def dimensions='1' type-id='fc84bffe' size-in-bits='192' id='08d3877a'>
      <subrange length='3' type-id='f0981eeb' id='56f209d2'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='b59d7dce' size-in-bits='192' id='3160e158'>
      <subrange length='3' type-id='f0981eeb' id='56f209d2'/>
    </array-type-def>
    <class-decl name='comm_buffer_t' size-in-bits='128' is-struct='yes' naming-typedef-id='8adfd764' visibility='default' id='23ff786f'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='base' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='length' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='comm_strided_t' size-in-bits='576' is-struct='yes' naming-typedef-id='503c8333' visibility='default' id='2ac6dfd2'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='base' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='length' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='levels' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='counts' type-id='3160e158' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='strides' type-id='08d3877a' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='comm_buffer_t' type-id='23ff786f' id='8adfd764'/>
    <typedef-decl name='comm_strided_t' type-id='2ac6dfd2' id='503c8333'/>
    <qualified-type-def type-id='8adfd764' const='yes' id='fc288234'/>
    <pointer-type-def type-id='fc288234' size-in-bits='64' id='11c4d53a'/>
    <qualified-type-def type-id='503c8333' const='yes' id='dd47bdc3'/>
    <pointer-type-def type-id='dd47bdc3' size-in-bits='64' id='40eff5cb'/>
    <function-decl name='comm_send_list' mangled-name='comm_send_list' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_send_list@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='11c4d53a'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_isend_list' mangled-name='comm_isend_list' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_isend_list@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='11c4d53a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_recv_list' mangled-name='comm_recv_list' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_recv_list@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='11c4d53a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='f55de8c1'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_irecv_list' mangled-name='comm_irecv_list' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_irecv_list@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='11c4d53a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_send_strided' mangled-name='comm_send_strided' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_send_strided@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='40eff5cb'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_isend_strided' mangled-name='comm_isend_strided' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_isend_strided@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='40eff5cb'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_recv_strided' mangled-name='comm_recv_strided' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_recv_strided@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='40eff5cb'/>
      <parameter type-id='f55de8c1'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_irecv_strided' mangled-name='comm_irecv_strided' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_irecv_strided@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='40eff5cb'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='split.c' language='LANG_C11'>
    <function-decl name='comm_group_split' mangled-name='comm_group_split' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_group_split@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9bfc2082'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_group_split_node' mangled-name='comm_group_split_node' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_group_split_node@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9bfc2082'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_group_dup' mangled-name='comm_group_dup' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_group_dup@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='9bfc2082'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_igroup_split' mangled-name='comm_igroup_split' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_igroup_split@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9bfc2082'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_igroup_split_node' mangled-name='comm_igroup_split_node' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_igroup_split_node@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9bfc2082'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_igroup_dup' mangled-name='comm_igroup_dup' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_igroup_dup@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='9bfc2082'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_group_create' mangled-name='comm_group_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_group_create@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='6d60f45d'/>
      <parameter type-id='9bfc2082'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_igroup_create' mangled-name='comm_igroup_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_igroup_create@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='6d60f45d'/>
      <parameter type-id='9bfc2082'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='join.c' language='LANG_C11'>
    <typedef-decl name='comm_listener_t' type-id='7937b3d6' id='a731c3be'/>
    <pointer-type-def type-id='a731c3be' size-in-bits='64' id='6527334d'/>
    <pointer-type-def type-id='6527334d' size-in-bits='64' id='a3b5eb25'/>
    <qualified-type-def type-id='a731c3be' const='yes' id='3edeb0ae'/>
    <pointer-type-def type-id='3edeb0ae' size-in-bits='64' id='7c8fdfcc'/>
    <class-decl name='comm_listener' is-struct='yes' visibility='default' is-declaration-only='yes' id='7937b3d6'/>
    <function-decl name='comm_listen' mangled-name='comm_listen' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_listen@@COMM_1'>
      <parameter type-id='b43d01a4'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='a3b5eb25'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_listener_address' mangled-name='comm_listener_address' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_listener_address@@COMM_1'>
      <parameter type-id='7c8fdfcc'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='comm_listener_close' mangled-name='comm_listener_close' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_listener_close@@COMM_1'>
      <parameter type-id='6527334d'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='comm_accept' mangled-name='comm_accept' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_accept@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='6527334d'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9bfc2082'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_iaccept' mangled-name='comm_iaccept' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_iaccept@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='6527334d'/>
      <parameter type-id='9bfc2082'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_connect' mangled-name='comm_connect' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_connect@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9bfc2082'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_iconnect' mangled-name='comm_iconnect' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_iconnect@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='9bfc2082'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
  </abi-instr>
</abi-corpus>
