package policies

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/internal/remote"
)

const (
	parallel    = 8 // topics checked or changed at once
	shownErrors = 10
)

// Run is Plan in a dry run, and else Apply.
func (m Manager) Run(ctx context.Context, dryRun bool, confirm []string, rules ...Rule) ([]Plan, error) {
	if dryRun {
		return m.Plan(ctx, rules...)
	}
	return m.Apply(ctx, confirm, rules...)
}

// RunOn has a console run a policy file on one of its clusters.
func RunOn(ctx context.Context, console remote.Console, cluster string, dryRun bool, confirm []string, file []byte) ([]Plan, error) {
	var answer struct{ Topics []Plan }
	query := url.Values{"confirm": confirm, "dryRun": {strconv.FormatBool(dryRun)}}
	err := console.Call(ctx, http.MethodPost, cluster, "/policies", query, bytes.NewReader(file), &answer)
	return answer.Topics, err
}

// Apply carries out the rules. It changes nothing unless every topic's plan
// passes Kafka's check, and confirm names each topic whose plan has risks.
func (m Manager) Apply(ctx context.Context, confirm []string, rules ...Rule) ([]Plan, error) {
	plans, err := m.Plan(ctx, rules...)
	if err == nil {
		err = unconfirmed(plans, confirm)
	}
	if err != nil {
		refused := "" // the whole cluster
		if len(plans) == 1 {
			refused = plans[0].Topic
		}
		m.record(ctx, "policy.change", refused, "", err)
		return nil, err
	}
	defer m.refresh(ctx)
	err = each(plans, func(plan *Plan) error {
		switch {
		case plan.Idle():
			return nil
		case plan.Create:
			return m.create(ctx, plan.wanted)
		}
		return m.do(ctx, "policy.change", plan.Topic, describe(plan.Edits), func() error {
			return m.Cluster.Kafka.AlterPolicy(ctx, plan.Topic, plan.change)
		})
	})
	if err != nil && len(plans) > 1 {
		err = fmt.Errorf("%w\nthe other topics were changed; applying again does only what is left", err)
	}
	return plans, err
}

// unconfirmed returns a conflict that gives the risks of the topics that confirm does not name.
func unconfirmed(plans []Plan, confirm []string) error {
	var names, reasons []string
	risks := map[string][]string{}
	for _, plan := range plans {
		if len(plan.Risks) > 0 && !slices.Contains(confirm, plan.Topic) {
			names, risks[plan.Topic] = append(names, plan.Topic), plan.Risks
			reasons = append(reasons, plan.Topic+": "+strings.Join(plan.Risks, " "))
		}
	}
	if names == nil {
		return nil
	}
	return problem.New(problem.Conflict, "this can destroy data, so nothing was changed.\n%s\nTo go ahead, confirm with: %s",
		strings.Join(reasons[:min(len(reasons), shownErrors)], "\n"), strings.Join(names, ",")).With("risks", risks)
}

// each runs work on all plans, and returns the first few errors.
func each(plans []Plan, work func(*Plan) error) error {
	var group errgroup.Group
	group.SetLimit(parallel)
	errs := make([]error, len(plans))
	for i := range plans {
		group.Go(func() error {
			errs[i] = work(&plans[i])
			return errs[i]
		})
	}
	if group.Wait() == nil {
		return nil
	}
	errs = slices.DeleteFunc(errs, func(err error) bool { return err == nil })
	if more := len(errs) - shownErrors; more > 0 {
		errs = append(errs[:shownErrors], fmt.Errorf("and %d more", more))
	}
	return errors.Join(errs...)
}
