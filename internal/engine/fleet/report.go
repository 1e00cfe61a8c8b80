package fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"caravan/agent/protocol"
	"caravan/internal/plan"
	"caravan/internal/plugin"
	"caravan/internal/secret"
)

// Expected is what a node should hold.
type Expected struct {
	State plugin.NodeState
	// Image is what the node's image directory should lead to.
	Image string
	// Brief, if it is known, says which lost data matters.
	Brief *protocol.Brief
	// Surplus lists files that should not be there.
	Surplus []string
}

// Finding is one look at a node.
type Finding struct {
	report plan.Report
	// answers holds those of the probes that passed.
	answers map[string]string
}

// IsSound reports whether the node answers, is ready and has not drifted.
func (f Finding) IsSound() bool {
	return f.report.Unreachable == "" && f.report.Unready == "" && len(f.report.Drift()) == 0
}

// AwaitReport compares a node with what it should hold, and waits for an agent that is away.
func (f *Fleet) AwaitReport(ctx context.Context, node string, expected Expected) (plan.Report, error) {
	var found Finding
	err := f.callWithRetry(ctx, node, f.fleets.timeouts.Unreachable, func(protocol.Target) (err error) {
		found, err = f.examine(ctx, node, expected)
		if err == nil && found.report.Unreachable != "" {
			return protocol.ErrUnreachable
		}
		return err
	})
	if errors.Is(err, protocol.ErrUnreachable) {
		return found.report, f.Failure(node, nil, err)
	}
	return found.report, err
}

// examine reports a node that does not answer as such. An error is the control plane's own.
func (f *Fleet) examine(ctx context.Context, node string, expected Expected) (Finding, error) {
	question, err := f.Question(ctx, node, expected)
	if err != nil {
		return Finding{}, err
	}
	seen, err := f.Inspect(ctx, node, question.Request)
	if err != nil {
		return Unanswered(err), nil
	}
	return f.Read(question, seen), nil
}

// Question is what to ask a node, with what it takes to read the answer.
type Question struct {
	Request  protocol.InspectRequest
	expected Expected
	// desired is the expected state with its secrets filled in.
	desired plugin.NodeState
}

// Question asks whether a node holds what it should.
func (f *Fleet) Question(ctx context.Context, node string, expected Expected) (Question, error) {
	desired, err := FillSecrets(ctx, f, node, expected.State)
	if err != nil {
		return Question{}, fmt.Errorf("filling in the secrets of %s: %w", node, err)
	}
	request := protocol.InspectRequest{Files: map[string]string{}, Probes: desired.Probes, Disks: desired.Disks}
	for _, path := range expected.Surplus {
		request.Files[path] = ""
	}
	for _, file := range desired.Files {
		request.Files[file.Path] = protocol.Digest([]byte(file.Content))
	}
	return Question{Request: request, expected: expected, desired: desired}, nil
}

// Unanswered is the finding on a node that could not be asked.
func Unanswered(err error) Finding { return Finding{report: plan.Report{Unreachable: err.Error()}} }

// Read compares a node's answer with what was expected. It leaves the answer as it is.
func (f *Fleet) Read(question Question, seen protocol.Inspection) Finding {
	expected := question.expected
	seen = f.redacted(seen)
	if brief := expected.Brief; brief != nil {
		// The plugin may since have said that a directory holds no data, which the agent hears with its next change.
		seen.LostData = slices.DeleteFunc(slices.Clone(seen.LostData), func(dir string) bool { return !slices.Contains(brief.Data, dir) })
	}
	report := plan.Compare(question.desired, expected.Image, seen)
	for _, path := range expected.Surplus {
		if _, exists := seen.Files[path]; exists {
			report.SurplusFiles = append(report.SurplusFiles, path)
		}
	}
	for _, file := range expected.State.Files {
		// An edited secret would not be recognised, so such a file is never shown.
		found, drifted := report.DriftedFiles[file.Path]
		if drifted && strings.Contains(file.Content, secret.Opening) {
			report.DriftedFiles[file.Path] = nil
		} else if found != nil {
			// An abandoned change may have left a secret in a file that should have none.
			report.DriftedFiles[file.Path] = new(f.vault.RedactCopies(*found))
		}
	}
	return Finding{report: report, answers: seen.Probes}
}

func (f *Fleet) redacted(seen protocol.Inspection) protocol.Inspection {
	seen.Services = maps.Clone(seen.Services)
	seen.Probes = maps.Clone(seen.Probes)
	for service, status := range seen.Services {
		status.Detail = f.Redact(status.Detail)
		seen.Services[service] = status
	}
	for probe, answer := range seen.Probes {
		seen.Probes[probe] = f.vault.RedactAnswer(answer)
	}
	return seen
}
