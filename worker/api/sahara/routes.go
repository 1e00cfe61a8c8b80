package sahara

import (
	"slices"
	"strings"

	"caravan/internal/wire"
)

// The calls that belong in the audit log although they are a GET.
const (
	CancelJob      = "sahara-cancel-job"
	DownloadBinary = "sahara-download-binary"
)

// Route is one call in one version.
type Route struct {
	ID, Method, Path string
	// Role is the least that may make the call.
	Role    string
	version string
	serve   func(*call) error
}

// row has a pattern for each version. "=" stands for the first one, and "" for none.
type row struct {
	id, inV1, inV2, role string
	serve                func(*call) error
}

const (
	reader = wire.RoleReader
	member = wire.RoleMember
)

// Routes lists all of both versions.
func Routes() (routes []Route) {
	rows := slices.Concat(
		pluginRows(), imageRows(), neighbourRows(), groupTemplates.rows(), clusterTemplates.rows(), clusterRows(),
		sourceRows(), binaryRows(), uploadRows(), jobTemplateRows(), jobRows(),
	)
	for _, r := range rows {
		if r.inV2 == "=" {
			r.inV2 = r.inV1
		}
		for _, in := range [][2]string{{v1, r.inV1}, {v2, r.inV2}} {
			if method, path, exists := strings.Cut(in[1], " "); exists {
				routes = append(routes, Route{
					ID: "sahara-" + r.id, Method: method, Path: Prefix + "/" + in[0] + path, Role: r.role, version: in[0], serve: r.serve,
				})
			}
		}
	}
	return routes
}
