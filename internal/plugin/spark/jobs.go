package spark

import (
	_ "embed"

	"caravan/internal/plugin"
)

//go:embed submit.sh
var submitScript string

func jobKinds() []plugin.JobKind {
	application := plugin.JobKind{
		Name: name, Description: "A jar or a Python program, for spark-submit", Process: master,
		Extensions: []string{".jar", ".py"}, Settings: []string{"class", "spark.*"}, Script: submitScript,
	}
	return []plugin.JobKind{application, plugin.ShellJob(master)}
}
