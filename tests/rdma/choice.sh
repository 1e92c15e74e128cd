# shellcheck shell=bash
# Which devices `auto` takes.

# Emulated rates are uneven, so status 3, for a slow lane, is as good as 0.
test_cluster_check() {
    # shellcheck disable=SC2016
    carries $((16 << 10)) hosts_job sh -c 'comm-info check || [ $? = 3 ]'
    has '^2 tests: 0 faults'
    has '^host0 +rxe[01]:1 +1 +[0-9.]*[1-9]' 2
    has '^host1 +rxe[23]:1 +1 +[0-9.]*[1-9]' 2
}

test_ucx_settings() {
    printf '%s\n' UCX_TLS=rc,sm UCX_NET_DEVICES=rxe1:1,rxe2:1,mgmt >ucx.conf
    hosts_job job_traffic NAMES=rxe1:1
    [[ ! -s out ]] || die "something was printed"
    hosts_job -x UCX_TLS=tcp,self,sm job_traffic NAMES=mgmt
    [[ ! -s out ]] || die "something was printed"
}
