<abi-corpus version='2.1' soname='libcomm-offload.so.1'>
  <elf-function-symbols>
    <elf-symbol name='comm_offload_allreduce' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_offload_alltoall' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_offload_append' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_offload_borrow' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_offload_domain_create' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_offload_domain_destroy' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_offload_flush' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_offload_locate' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_offload_return' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_offload_scatter' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_offload_service_close' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_offload_service_open' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_offload_service_workers' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_offload_submit' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_offload_worker_create' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_offload_worker_destroy' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='comm_offload_worker_query' version='COMM_1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-function-symbols>
  <abi-instr address-size='64' path='borrow.c' language='LANG_C11'>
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
    <class-decl name='comm_key_t' size-in-bits='512' is-struct='yes' naming-typedef-id='e3061f73' visibility='default' id='5251e0fa'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='opaque' type-id='c5d13f42' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='comm_offload_buffer_t' size-in-bits='640' is-struct='yes' naming-typedef-id='3138f11a' visibility='default' id='12df6d81'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='key' type-id='e3061f73' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='length' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='pointer' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='comm_offload_span_t' size-in-bits='192' is-struct='yes' naming-typedef-id='3809feec' visibility='default' id='d7e95dab'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='buffer' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='offset' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='length' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='comm_offload_task_t' size-in-bits='768' is-struct='yes' naming-typedef-id='57f96cc1' visibility='default' id='ddcf82ee'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='operation' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='arguments' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='length' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='reply' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='reply_capacity' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='reply_length' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='worker_id' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='group_id' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='context' type-id='b43d01a4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='workers' type-id='2382369c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='buffer_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='buffers' type-id='83384560' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__uint32_t' type-id='f0981eeb' id='62f1140c'/>
    <typedef-decl name='__uint64_t' type-id='f0981eec' id='8910171f'/>
    <typedef-decl name='comm_context_t' type-id='2ba185e5' id='0300f433'/>
    <typedef-decl name='comm_group_t' type-id='3299746d' id='07852cc3'/>
    <typedef-decl name='comm_key_t' type-id='5251e0fa' id='e3061f73'/>
    <typedef-decl name='comm_offload_buffer_t' type-id='12df6d81' id='3138f11a'/>
    <typedef-decl name='comm_offload_span_t' type-id='d7e95dab' id='3809feec'/>
    <typedef-decl name='comm_offload_task_t' type-id='ddcf82ee' id='57f96cc1'/>
    <typedef-decl name='comm_status_t' type-id='dea0d7d4' id='7744e840'/>
    <typedef-decl name='size_t' type-id='f0981eec' id='b59d7dce'/>
    <typedef-decl name='uint32_t' type-id='62f1140c' id='8f92235e'/>
    <typedef-decl name='uint64_t' type-id='8910171f' id='9c313c2d'/>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='512' id='c5d13f42'>
      <subrange length='8' type-id='f0981eec' id='56e0c0b1'/>
    </array-type-def>
    <type-decl name='unnamed-enum-underlying-type-32' is-anonymous='yes' size-in-bits='32' alignment-in-bits='32' id='9cac1fee'/>
    <type-decl name='unsigned int' size-in-bits='32' id='f0981eeb'/>
    <type-decl name='unsigned long int' size-in-bits='64' id='f0981eec'/>
    <pointer-type-def type-id='0300f433' size-in-bits='64' id='b43d01a4'/>
    <pointer-type-def type-id='07852cc3' size-in-bits='64' id='2382369c'/>
    <qualified-type-def type-id='3138f11a' const='yes' id='8bff810a'/>
    <pointer-type-def type-id='8bff810a' size-in-bits='64' id='83384560'/>
    <qualified-type-def type-id='3809feec' const='yes' id='2140431c'/>
    <pointer-type-def type-id='2140431c' size-in-bits='64' id='8e29ce02'/>
    <qualified-type-def type-id='57f96cc1' const='yes' id='9f2dab31'/>
    <pointer-type-def type-id='9f2dab31' size-in-bits='64' id='afe45b81'/>
    <pointer-type-def type-id='48b5725f' size-in-bits='64' id='eaa32e2f'/>
    <pointer-type-def type-id='eaa32e2f' size-in-bits='64' id='63e171df'/>
    <class-decl name='comm_context' is-struct='yes' visibility='default' is-declaration-only='yes' id='2ba185e5'/>
    <class-decl name='comm_group' is-struct='yes' visibility='default' is-declaration-only='yes' id='3299746d'/>
    <type-decl name='void' id='48b5725f'/>
    <function-decl name='comm_offload_borrow' mangled-name='comm_offload_borrow' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_offload_borrow@@COMM_1'>
      <parameter type-id='afe45b81'/>
      <parameter type-id='8e29ce02'/>
      <parameter type-id='f0981eeb'/>
      <parameter type-id='63e171df'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_offload_return' mangled-name='comm_offload_return' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_offload_return@@COMM_1'>
      <parameter type-id='afe45b81'/>
      <parameter type-id='8e29ce02'/>
      <parameter type-id='f0981eeb'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='7744e840'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='domain.c' language='LANG_C11'>
    <class-decl name='comm_buffer_t' size-in-bits='128' is-struct='yes' naming-typedef-id='8adfd764' visibility='default' id='23ff786f'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='base' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='length' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='comm_buffer_t' type-id='23ff786f' id='8adfd764'/>
    <typedef-decl name='comm_offload_domain_t' type-id='a819011c' id='e6c01fec'/>
    <typedef-decl name='comm_offload_worker_t' type-id='6f6dbece' id='8bab854a'/>
    <pointer-type-def type-id='e6c01fec' size-in-bits='64' id='1a36fadf'/>
    <pointer-type-def type-id='1a36fadf' size-in-bits='64' id='398d0faf'/>
    <pointer-type-def type-id='3809feec' size-in-bits='64' id='dfd4839b'/>
    <pointer-type-def type-id='8bab854a' size-in-bits='64' id='a10847c5'/>
    <qualified-type-def type-id='8adfd764' const='yes' id='fc288234'/>
    <pointer-type-def type-id='fc288234' size-in-bits='64' id='11c4d53a'/>
    <qualified-type-def type-id='e6c01fec' const='yes' id='d4086e9c'/>
    <pointer-type-def type-id='d4086e9c' size-in-bits='64' id='7f464882'/>
    <class-decl name='comm_group' is-struct='yes' visibility='default' is-declaration-only='yes' id='3299746e'/>
    <function-decl name='comm_offload_domain_create' mangled-name='comm_offload_domain_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_offload_domain_create@@COMM_1'>
      <parameter type-id='2382369c'/>
      <parameter type-id='a10847c5'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='11c4d53a'/>
      <parameter type-id='398d0faf'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_offload_domain_destroy' mangled-name='comm_offload_domain_destroy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_offload_domain_destroy@@COMM_1'>
      <parameter type-id='1a36fadf'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_offload_locate' mangled-name='comm_offload_locate' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_offload_locate@@COMM_1'>
      <parameter type-id='7f464882'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='dfd4839b'/>
      <return type-id='7744e840'/>
    </function-decl>
    <class-decl name='comm_offload_worker' is-struct='yes' visibility='default' is-declaration-only='yes' id='6f6dbece'/>
    <class-decl name='comm_offload_domain' is-struct='yes' visibility='default' is-declaration-only='yes' id='a819011c'/>
  </abi-instr>
  <abi-instr address-size='64' path='operations.c' language='LANG_C11'>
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
    <type-decl name='int' size-in-bits='32' id='95e97e5e'/>
    <class-decl name='comm_offload_piece_t' size-in-bits='320' is-struct='yes' naming-typedef-id='476aa628' visibility='default' id='c58b2121'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='length' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='member' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='buffer' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='offset' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='comm_offload_piece_t' type-id='c58b2121' id='476aa628'/>
    <typedef-decl name='comm_op_t' type-id='da2be719' id='215d45d5'/>
    <typedef-decl name='comm_request_t' type-id='d80f1e57' id='39d5924d'/>
    <typedef-decl name='comm_type_t' type-id='b6553f5e' id='baaac602'/>
    <pointer-type-def type-id='39d5924d' size-in-bits='64' id='f45c9e12'/>
    <pointer-type-def type-id='f45c9e12' size-in-bits='64' id='e5cd1228'/>
    <qualified-type-def type-id='476aa628' const='yes' id='cfe965d8'/>
    <pointer-type-def type-id='cfe965d8' size-in-bits='64' id='3e6b7bf6'/>
    <pointer-type-def type-id='9c313c2d' size-in-bits='64' id='5d6479ae'/>
    <class-decl name='comm_request' is-struct='yes' visibility='default' is-declaration-only='yes' id='d80f1e57'/>
    <function-decl name='comm_offload_allreduce' mangled-name='comm_offload_allreduce' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_offload_allreduce@@COMM_1'>
      <parameter type-id='1a36fadf'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='baaac602'/>
      <parameter type-id='215d45d5'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_offload_alltoall' mangled-name='comm_offload_alltoall' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_offload_alltoall@@COMM_1'>
      <parameter type-id='1a36fadf'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_offload_append' mangled-name='comm_offload_append' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_offload_append@@COMM_1'>
      <parameter type-id='1a36fadf'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='5d6479ae'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_offload_scatter' mangled-name='comm_offload_scatter' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_offload_scatter@@COMM_1'>
      <parameter type-id='1a36fadf'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='3e6b7bf6'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_offload_flush' mangled-name='comm_offload_flush' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_offload_flush@@COMM_1'>
      <parameter type-id='1a36fadf'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='queue.c' language='LANG_C11'>
    <type-decl name='char' size-in-bits='8' id='a84c031d'/>
    <qualified-type-def type-id='a84c031d' const='yes' id='9b45d938'/>
    <pointer-type-def type-id='9b45d938' size-in-bits='64' id='80f4b756'/>
    <class-decl name='comm_request' is-struct='yes' visibility='default' is-declaration-only='yes' id='d80f1e58'/>
    <function-decl name='comm_offload_submit' mangled-name='comm_offload_submit' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_offload_submit@@COMM_1'>
      <parameter type-id='a10847c5'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='e5cd1228'/>
      <return type-id='7744e840'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='service.c' language='LANG_C11'>
    <typedef-decl name='comm_offload_service_t' type-id='94248903' id='9c41b0a5'/>
    <pointer-type-def type-id='9c41b0a5' size-in-bits='64' id='5e9ba796'/>
    <pointer-type-def type-id='5e9ba796' size-in-bits='64' id='ab090cf4'/>
    <pointer-type-def type-id='b59d7dce' size-in-bits='64' id='78c01427'/>
    <class-decl name='comm_context' is-struct='yes' visibility='default' is-declaration-only='yes' id='2ba185e6'/>
    <class-decl name='comm_offload_service' is-struct='yes' visibility='default' is-declaration-only='yes' id='94248903'/>
    <function-decl name='comm_offload_service_open' mangled-name='comm_offload_service_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_offload_service_open@@COMM_1'>
      <parameter type-id='b43d01a4'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='ab090cf4'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_offload_service_close' mangled-name='comm_offload_service_close' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_offload_service_close@@COMM_1'>
      <parameter type-id='5e9ba796'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='comm_offload_service_workers' mangled-name='comm_offload_service_workers' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_offload_service_workers@@COMM_1'>
      <parameter type-id='5e9ba796'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='5d6479ae'/>
      <parameter type-id='78c01427'/>
      <return type-id='7744e840'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='worker.c' language='LANG_C11'>
    <type-decl name='long int' size-in-bits='64' id='95e97e5f'/>
    <class-decl name='comm_offload_params_t' size-in-bits='960' is-struct='yes' naming-typedef-id='e933ab7a' visibility='default' id='f8a69dad'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='id' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='group_id' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='cpu_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='cpus' type-id='6d60f45d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='environment' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='queue_depth' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='plugins' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='reserved' type-id='c5d13f42' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='comm_offload_worker_info_t' size-in-bits='768' is-struct='yes' naming-typedef-id='3bbfa429' visibility='default' id='a8d26ac4'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='id' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='group_id' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='pid' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='queue_depth' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='reserved' type-id='c5d13f42' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__int64_t' type-id='95e97e5f' id='0c9942d2'/>
    <typedef-decl name='comm_offload_params_t' type-id='f8a69dad' id='e933ab7a'/>
    <typedef-decl name='comm_offload_worker_info_t' type-id='a8d26ac4' id='3bbfa429'/>
    <typedef-decl name='int64_t' type-id='0c9942d2' id='9da381c4'/>
    <pointer-type-def type-id='3bbfa429' size-in-bits='64' id='cf048b52'/>
    <pointer-type-def type-id='a10847c5' size-in-bits='64' id='6f093d3d'/>
    <qualified-type-def type-id='80f4b756' const='yes' id='b99c00c9'/>
    <pointer-type-def type-id='b99c00c9' size-in-bits='64' id='13956559'/>
    <qualified-type-def type-id='e933ab7a' const='yes' id='fcf2ac4a'/>
    <pointer-type-def type-id='fcf2ac4a' size-in-bits='64' id='92055b20'/>
    <qualified-type-def type-id='8bab854a' const='yes' id='370a1e1a'/>
    <pointer-type-def type-id='370a1e1a' size-in-bits='64' id='d4ed8590'/>
    <qualified-type-def type-id='95e97e5e' const='yes' id='2448a865'/>
    <pointer-type-def type-id='2448a865' size-in-bits='64' id='6d60f45d'/>
    <function-decl name='comm_offload_worker_create' mangled-name='comm_offload_worker_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_offload_worker_create@@COMM_1'>
      <parameter type-id='5e9ba796'/>
      <parameter type-id='92055b20'/>
      <parameter type-id='6f093d3d'/>
      <return type-id='7744e840'/>
    </function-decl>
    <function-decl name='comm_offload_worker_destroy' mangled-name='comm_offload_worker_destroy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_offload_worker_destroy@@COMM_1'>
      <parameter type-id='a10847c5'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='comm_offload_worker_query' mangled-name='comm_offload_worker_query' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='comm_offload_worker_query@@COMM_1'>
      <parameter type-id='d4ed8590'/>
      <parameter type-id='cf048b52'/>
      <return type-id='7744e840'/>
    </function-decl>
  </abi-instr>
</abi-corpus>
