package handlers

import (
	"encoding/json"
	"math"
	"net/http"
	"strconv"
	"strings"

	"github.com/tidemark-kafka/tidemark/internal/groups"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/views"
)

// PreviewReset answers with the plan for a reset, and changes nothing.
func (a *App) PreviewReset(w http.ResponseWriter, r *http.Request) error {
	var target groups.Target
	if err := readJSON(r, &target); err != nil {
		return err
	}
	plan, err := groups.Preview(r.Context(), ClusterOf(r), Param(r, "group"), target)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, plan)
}

// Reset commits the offsets of a plan, and answers with the group.
func (a *App) Reset(w http.ResponseWriter, r *http.Request) error {
	var plan groups.Plan
	if err := readJSON(r, &plan); err != nil {
		return err
	}
	if err := groups.Apply(r.Context(), ClusterOf(r), a.Audit, Param(r, "group"), plan); err != nil {
		return err
	}
	return a.Group(w, r)
}

// ResetPage asks where to reset to and, once the address says, previews it.
func (a *App) ResetPage(w http.ResponseWriter, r *http.Request) error {
	ctx, c := r.Context(), ClusterOf(r)
	g, err := groups.Get(ctx, c, Param(r, "group"))
	if err != nil {
		return err
	}
	page, status := views.Reset{Group: g, Form: r.URL.Query()}, http.StatusOK
	if r.FormValue("to") != "" {
		target, err := resetTarget(r)
		if err == nil {
			page.Plan, err = groups.Preview(ctx, c, g.Name, target)
		}
		if err != nil {
			known := explain(r, err)
			page.Mistake, status = known.Error(), statuses[known.Kind]
		}
	}
	return renderStatus(w, r, status, views.ResetPage(page))
}

func resetTarget(r *http.Request) (target groups.Target, err error) {
	target = groups.Target{To: r.FormValue("to"), Topic: r.FormValue("topic")}
	for text := range strings.FieldsSeq(strings.ReplaceAll(r.FormValue("partitions"), ",", " ")) {
		p, err := strconv.ParseInt(text, 10, 32)
		if err != nil {
			return target, problem.New(problem.Invalid, "partitions are numbers such as 0, 2, and %q is not one", text)
		}
		target.Partitions = append(target.Partitions, int32(p))
	}
	switch target.To {
	case "time":
		target.Time, err = timeValue(r, "time")
	case "offset":
		target.Offset = new(int64)
		*target.Offset, err = intValue(r, "offset", -1, 0, math.MaxInt64)
	}
	return target, err
}

// ResetForm is Reset for the page.
func (a *App) ResetForm(w http.ResponseWriter, r *http.Request) error {
	var plan groups.Plan
	if json.Unmarshal([]byte(r.FormValue("plan")), &plan) != nil {
		return problem.New(problem.Invalid, "the form holds no plan; preview the reset again")
	}
	name := Param(r, "group")
	if err := groups.Apply(r.Context(), ClusterOf(r), a.Audit, name, plan); err != nil {
		return err
	}
	return redirect(w, r, views.GroupURL(r.Context(), name, ""), "The offsets are reset.")
}
