package dashboard

import (
	"cmp"
	"io"
	"net/http"

	"caravan/internal/document"
	"caravan/internal/problem"
	"caravan/internal/wire"
)

func convertForm(plugins []wire.PluginSummary) form {
	choice := field{Name: "plugin", Label: "Software", Kind: "select", Path: "plugin"}
	for _, summary := range plugins {
		if summary.Converts {
			choice.Options = append(choice.Options, option{summary.Name, cmp.Or(summary.Title, summary.Name)})
		}
	}
	return form{Sections: []section{{Fields: []field{
		choice,
		{Name: "name", Label: "Name of the cluster", Kind: "text", Path: "name"},
		{Name: "file", Label: "Config file", Kind: "file", Path: "*", Help: "Such as a zoo.cfg or a spark-defaults.conf."},
	}}}}
}

func (v *visit) uploaded(name string) (document.File, error) {
	file, header, err := v.r.FormFile(name)
	if err != nil {
		return document.File{}, problem.New("no file is chosen", "choose one")
	}
	defer file.Close()
	content, err := io.ReadAll(file)
	return document.File{Name: header.Filename, Content: content}, err
}

// convert leads from an uploaded config file to the editor, where its counts and flavors can be changed.
func (v *visit) convert() (page, error) {
	var converted wire.Converted
	file, err := v.uploaded("file")
	if err == nil {
		converted, err = v.Plugins.Convert(v.ctx, v.r.PostForm.Get("plugin"), wire.ConvertRequest{Name: v.r.PostForm.Get("name"), File: file})
	}
	if problems, isRefused := problem.From(err); isRefused {
		upload := convertForm(v.Plugins.List(v.ctx))
		upload.fill(v.r.PostForm)
		upload.place(problems)
		shown, err := v.newClusterPage(upload)
		shown.status = http.StatusUnprocessableEntity
		return shown, err
	}
	if err != nil {
		return page{}, err
	}
	blank, _, err := v.editConverted(converted.Cluster)
	for _, note := range converted.Notes {
		blank.Notes = append(blank.Notes, note.Setting+": "+note.Reason)
	}
	return v.formPage(blank, "new/converted"), cmp.Or(v.who.Require(wire.RolePlanner), err)
}

func (v *visit) fromConverted() (form, orderMaker, error) {
	if !v.r.PostForm.Has("base") {
		return form{}, nil, problem.New("this form is filled in from a config file", "upload one under New cluster")
	}
	return v.editConverted(nil)
}

func (v *visit) editConverted(first any) (form, orderMaker, error) {
	return v.edit(form{Title: "New cluster from a config file", Back: "new"}, first, noCluster())
}
