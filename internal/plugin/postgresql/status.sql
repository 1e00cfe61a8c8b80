-- One fact on each line. Amounts are rounded, so that a busy server's answer stays the same.
with here as (
	select case when pg_is_in_recovery() then pg_last_wal_replay_lsn() else pg_current_wal_lsn() end as lsn
)
select 'role', case when pg_is_in_recovery() then 'replica' else 'primary' end
union all
select 'release', split_part(current_setting('server_version'), ' ', 1)
union all
select 'follows', sender_host from pg_stat_wal_receiver where status = 'streaming'
union all
select 'standby', concat_ws(' ', application_name, state, sync_state, floor(greatest(lsn - replay_lsn, 0) / 67108864) * 64)
from pg_stat_replication, here where usename = 'caravan'
union all
select 'slot', concat_ws(' ', slot_name, active::text, coalesce(wal_status, 'unused'), floor(greatest(lsn - restart_lsn, 0) / 1073741824))
from pg_replication_slots, here where not temporary
union all
select 'archiver', 'failing' from pg_stat_archiver where last_failed_time > coalesce(last_archived_time, '-infinity')
union all
-- A standby's recovery targets stay pending after its promotion, and mean nothing then.
select 'pending', name from pg_settings where pending_restart and name not like 'recovery\_target%'
union all
select 'setting', name || ' ' || setting from pg_settings
where context = 'postmaster' and (name like 'max\_%' or name in ('wal_level', 'track_commit_timestamp'))
	or name in ('synchronous_commit', 'default_transaction_read_only')
union all
select 'user', rolname from pg_roles where rolcanlogin and rolname ~ '^\w+$'
union all
select 'database', datname from pg_database where datname ~ '^[\w-]+$'
order by 1, 2
