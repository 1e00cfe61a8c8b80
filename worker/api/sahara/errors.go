package sahara

import (
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"caravan/internal/problem"
	"caravan/internal/service"
	"caravan/internal/wire"
)

// apiError is a refusal in Sahara's shape.
type apiError struct {
	Code    int    `json:"error_code"`
	Name    string `json:"error_name"`
	Message string `json:"error_message"`
}

func (e *apiError) Error() string { return e.Message }

func (e *apiError) write(w http.ResponseWriter) {
	if e.Code == http.StatusUnauthorized {
		// In front of Sahara, Keystone's middleware answers this.
		writeJSON(w, e.Code, object{"error": object{"code": e.Code, "title": "Unauthorized", "message": e.Message}})
		return
	}
	writeJSON(w, e.Code, e)
}

func badRequest(name, message string) *apiError {
	return &apiError{Code: http.StatusBadRequest, Name: name, Message: message}
}

// unsupported refuses, by its name, something of Sahara's that Caravan does not do.
func unsupported(what, advice string) error {
	return badRequest("INVALID_DATA", "Caravan does not support "+what+"; "+advice)
}

// WriteError answers with a refusal of Caravan's own API.
func WriteError(w http.ResponseWriter, failure *wire.Error) { byStatus(failure).write(w) }

func byStatus(failure *wire.Error) *apiError {
	if failure.Status == http.StatusConflict || failure.Status == http.StatusUnprocessableEntity {
		return badRequest("INVALID_DATA", failure.Message)
	}
	name := strings.ToUpper(strings.ReplaceAll(http.StatusText(failure.Status), " ", "_"))
	return &apiError{Code: failure.Status, Name: name, Message: failure.Message}
}

// inPath marks an error as being about the object that the path names. Only then is what does not exist a 404.
func inPath(err error) error {
	if service.IsNotFound(err) {
		return &apiError{Code: http.StatusNotFound, Name: "NOT_FOUND", Message: err.Error()}
	}
	return err
}

func (c *call) translate(err error) *apiError {
	if failure, isTranslated := errors.AsType[*apiError](err); isTranslated {
		return failure
	}
	problems, isBadInput := problem.From(err)
	if !isBadInput && service.IsNotFound(err) {
		return badRequest("NOT_FOUND", err.Error())
	}
	if !isBadInput {
		return byStatus(c.Explain(err))
	}
	// The file is one that this package has made up.
	problems = slices.Clone(problems)
	for i, p := range problems {
		problems[i] = problem.Problem{Path: p.Path, Cause: p.Cause, Fix: p.Fix}
	}
	return badRequest(c.nameOf(err, problems), problems.Error())
}

var referenceField = regexp.MustCompile(`plugin_name|plugin_version|node_processes|_configs|anti_affinity`)

func (c *call) nameOf(err error, problems problem.List) string {
	switch {
	case errors.Is(err, problem.ErrNameTaken):
		return "NAME_ALREADY_EXISTS"
	case c.r.Method == http.MethodDelete:
		return "DELETION_FAILED"
	case errors.Is(err, problem.ErrProtected):
		return "UPDATE_FAILED"
	case len(problems) > 0 && referenceField.MatchString(problems[0].Path) && !strings.Contains(problems[0].Cause, "required"):
		return "INVALID_REFERENCE"
	}
	return "VALIDATION_ERROR"
}
