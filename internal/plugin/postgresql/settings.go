package postgresql

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"caravan/internal/cluster"
	"caravan/internal/document"
	"caravan/internal/plugin"
)

// The values of the setting synchronous.
const (
	synchronousOn     = "on"
	synchronousStrict = "strict"
	synchronousOff    = "off"
)

func configKeys() []plugin.ConfigKey {
	locale := plugin.Text(name, "locale", "C.UTF-8", "Locale of new databases; every node must have it").ClusterWide()
	locale.Fixed = true
	keys := []plugin.ConfigKey{plugin.Port(name, "port", 5432, "Port for clients and replicas"), locale}
	for _, key := range slices.Concat(sharedKeys(), ownKeys()) {
		keys = append(keys, key.With(effectOf(key.Name)))
	}
	keys = append(keys, plugin.Port(patroniTarget, "port", 8008, "Port of Patroni's API, which answers /primary for load balancers"))
	for _, key := range patroniKeys() {
		keys = append(keys, key.ClusterWide().With(plugin.Reload))
	}
	return keys
}

// sharedKeys are the settings that Patroni keeps the same on all nodes. Below these least values it would ignore them.
func sharedKeys() []plugin.ConfigKey {
	keys := []plugin.ConfigKey{
		plugin.Number(name, "max_connections", 100, 25, "Most connections at once"),
		plugin.Number(name, "max_locks_per_transaction", 64, 32, "Size of the table of locks, for each connection"),
		plugin.Number(name, "max_prepared_transactions", 0, 0, "Most transactions that are prepared at once"),
		plugin.Number(name, "max_worker_processes", 8, 2, "Most background workers"),
		plugin.Number(name, "max_wal_senders", 16, 3, "Most replicas, backups and subscribers at once"),
		plugin.Number(name, "max_replication_slots", 16, 4, "Most replication slots"),
		plugin.Choice(name, "wal_level", "What the log is good for", "replica", "logical"),
		plugin.Switch(name, "track_commit_timestamp", false, "Record when each transaction commits"),
		plugin.Text(name, "wal_keep_size", "128MB", "Log to keep beyond what the slots need; at least 16MB"),
	}
	for i, key := range keys {
		keys[i] = key.ClusterWide()
	}
	return keys
}

// ownKeys may differ from group to group. An empty one is left to the flavor, or to PostgreSQL.
func ownKeys() []plugin.ConfigKey {
	return []plugin.ConfigKey{
		plugin.Text(name, "shared_buffers", "", "Cache of pages; by default a quarter of the flavor's memory"),
		plugin.Text(name, "effective_cache_size", "", "What the planner takes to be cached; by default three quarters of it"),
		plugin.Text(name, "maintenance_work_mem", "", "Memory for vacuum and new indexes; by default a sixteenth of it, up to 2GB"),
		plugin.Text(name, "work_mem", "", "Memory for each sort or hash; by default a 400th of it, and at least 4MB"),
		plugin.Text(name, "shared_preload_libraries", "", "Extensions to load at the start"),
		plugin.Text(name, "max_wal_size", "", "Log that is written between checkpoints"),
		plugin.Text(name, "archive_timeout", "60s", "Longest time for which a write stays out of the archive"),
		plugin.Text(name, "statement_timeout", "", "Longest time for a statement"),
		plugin.Text(name, "idle_in_transaction_session_timeout", "", "Longest time for which a transaction may sit idle"),
		plugin.Text(name, "log_min_duration_statement", "", "Log the statements that take this long"),
		plugin.Text(name, "random_page_cost", "", "What the planner takes a random read to cost"),
		plugin.Text(name, "timezone", "UTC", "Time zone of sessions"),
	}
}

func patroniKeys() []plugin.ConfigKey {
	return []plugin.ConfigKey{
		plugin.Choice(patroniTarget, "synchronous", "Whether a commit waits for one replica; strict waits even when none is left",
			synchronousOn, synchronousStrict, synchronousOff),
		plugin.Switch(patroniTarget, "failsafe_mode", true, "Keep the primary while etcd is away, if it reaches all replicas"),
		plugin.Number(patroniTarget, "ttl", 30, 20, "Seconds of a primary's silence before another takes over"),
		plugin.Number(patroniTarget, "loop_wait", 2, 1, "Seconds between Patroni's looks at the cluster"),
		plugin.Number(patroniTarget, "retry_timeout", 7, 3, "Seconds for which Patroni tries to reach etcd or PostgreSQL"),
		plugin.Number(patroniTarget, "maximum_lag_on_failover", 1<<20, 0, "Bytes by which a replica may lag and still take over"),
	}
}

func reserved() []string {
	return []string{
		"listen_addresses", "data_directory", "config_file", "hba_file", "ident_file", "external_pid_file", "unix_socket_*", "include*",
		"ssl", "ssl_ca_file", "ssl_cert_file", "ssl_key_file", "ssl_crl_*", "ssl_passphrase_*", "cluster_name", "logging_collector",
		"archive_mode", "archive_command", "archive_library", "archive_cleanup_command", "restore_command", "recovery_*_command",
		"recovery_target*", "primary_conninfo", "primary_slot_name", "promote_trigger_file", "synchronous_standby_names",
		"hot_standby", "wal_log_hints", "wal_keep_segments",
	}
}

// readAtStart has the settings whose context in pg_settings is postmaster, in any of the versions, but for the reserved ones.
const readAtStart = `autovacuum_freeze_max_age autovacuum_max_workers autovacuum_multixact_freeze_max_age autovacuum_worker_slots
	bonjour bonjour_name commit_timestamp_buffers data_sync_retry debug_io_direct dynamic_shared_memory_type event_source
	huge_page_size huge_pages ignore_invalid_pages io_max_combine_limit io_max_concurrency io_method jit_provider
	max_active_replication_origins max_connections max_files_per_process max_locks_per_transaction max_logical_replication_workers
	max_notify_queue_pages max_pred_locks_per_transaction max_prepared_transactions max_replication_slots max_wal_senders
	max_worker_processes min_dynamic_shared_memory multixact_member_buffers multixact_offset_buffers notify_buffers
	old_snapshot_threshold reserved_connections serializable_buffers shared_buffers shared_memory_type shared_preload_libraries
	subtransaction_buffers superuser_reserved_connections trace_connection_negotiation track_activity_query_size
	track_commit_timestamp transaction_buffers wal_buffers wal_decode_buffer_size wal_level`

// effectOf takes an extension's setting, which has a dot, to need a restart, as many of them do.
func effectOf(setting string) string {
	if slices.Contains(strings.Fields(readAtStart), strings.ToLower(setting)) || strings.Contains(setting, ".") {
		return plugin.Restart
	}
	return plugin.Reload
}

// parametersOf returns what a group's nodes give PostgreSQL, beside what Caravan and Patroni set.
func parametersOf(call *plugin.Call, group *cluster.NodeGroup) plugin.Settings {
	const leastWorkMiB, mostMaintenanceMiB = 4, 2048
	memory := call.Flavors[group.Flavor].RAMMiB
	parameters := plugin.Settings{}
	for setting, mebibytes := range map[string]int{
		"shared_buffers":       memory / 4,
		"effective_cache_size": memory * 3 / 4,
		"maintenance_work_mem": min(memory/16, mostMaintenanceMiB),
		"work_mem":             max(memory/400, leastWorkMiB),
	} {
		parameters.Set(setting, fmt.Sprint(max(mebibytes, 1), "MB"))
	}
	for setting, value := range call.SettingsOf(group, name).Without("port", "locale") {
		isListed := slices.ContainsFunc(ownKeys(), func(key plugin.ConfigKey) bool { return key.Name == setting })
		if value.Text() != "" || !isListed {
			parameters[setting] = value
		}
	}
	return parameters
}

// confOf writes those of some parameters that have one effect, as postgresql.conf has them.
func confOf(parameters plugin.Settings, effect string) string {
	var text strings.Builder
	for _, setting := range slices.Sorted(maps.Keys(parameters)) {
		if effectOf(setting) == effect {
			fmt.Fprintf(&text, "%s = %s\n", setting, quote(parameters.Text(setting)))
		}
	}
	return text.String()
}

func quote(value string) string {
	return "'" + strings.NewReplacer(`'`, `''`, `\`, `\\`).Replace(value) + "'"
}

// sharedParameters picks those that Patroni keeps, in the words in which PostgreSQL shows them.
func sharedParameters(settings plugin.Settings) map[string]string {
	shared := map[string]string{}
	for _, key := range sharedKeys() {
		shared[key.Name] = settings.Text(key.Name)
		if key.Type == plugin.Bool {
			shared[key.Name] = map[bool]string{true: "on", false: "off"}[settings.Bool(key.Name)]
		}
	}
	return shared
}

// sharedConfig is what Patroni keeps in etcd.
func sharedConfig(postgres, patroni plugin.Settings) document.Value {
	synchronous := patroni.Text("synchronous")
	config := map[string]any{
		"synchronous_mode":        synchronous != synchronousOff,
		"synchronous_mode_strict": synchronous == synchronousStrict,
		// Patroni drops any other slot that is no member's, and from version 4 keeps that of a member that has left.
		"ignore_slots":     []map[string]string{{"type": "logical"}, {"name": "caravan_backup"}},
		"member_slots_ttl": 0,
		name:               map[string]any{"use_pg_rewind": true, "parameters": sharedParameters(postgres)},
	}
	for setting, value := range patroni.Without("port", "synchronous") {
		config[setting] = value
	}
	return document.ValueOf(config)
}
