package scopes

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	systemd "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"

	"caravan/agent/protocol"
)

// limitedSlice is inside Slice, and holds the services that share the node's limits.
const limitedSlice = "caravan-flavor.slice"

const cgroups = "/sys/fs/cgroup/"

// WhyNoLimits says why a machine cannot enforce limits, or is empty if it can.
func WhyNoLimits(hasSystemd bool) string {
	switch {
	case !hasSystemd:
		return "systemd does not run its agent"
	case !hasController("memory", "memory.limit_in_bytes") || !hasController("cpu", "cpu.cfs_quota_us"):
		return "its cgroups lack the memory or the cpu controller"
	}
	return ""
}

// hasController looks in the unified hierarchy, and then for a file of the controller's own.
func hasController(name, file string) bool {
	unified, _ := os.ReadFile(cgroups + "cgroup.controllers")
	_, err := os.Stat(cgroups + name + "/" + file)
	return slices.Contains(strings.Fields(string(unified)), name) || err == nil
}

// setLimits makes the slice, which leaves no file behind once it is stopped, or else changes it.
func setLimits(ctx context.Context, conn *systemd.Conn, limits protocol.Limits) error {
	properties := []systemd.Property{
		property("MemoryMax", uint64(limits.MemoryMiB)<<20),
		property("CPUQuotaPerSecUSec", uint64(limits.Cores)*uint64(time.Second.Microseconds())),
	}
	err := startUnit(ctx, conn, limitedSlice, properties)
	if isRefusal(err, "UnitExists") {
		return conn.SetUnitPropertiesContext(ctx, limitedSlice, true, properties...)
	}
	return err
}

func isRefusal(err error, name string) bool {
	refusal, refused := errors.AsType[dbus.Error](err)
	return refused && strings.HasSuffix(refusal.Name, "."+name)
}
