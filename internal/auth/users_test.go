package auth_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tidemark-kafka/tidemark/internal/audit"
	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/internal/store"
	"github.com/tidemark-kafka/tidemark/internal/store/storetest"
)

const password = "caf\u00e9 au lait, no sugar"

func TestFirstStartToSignOut(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		a, b := start(t, db, auth.Config{}), start(t, db, auth.Config{})
		link, err := a.Welcome(t.Context(), false)
		must(t, err)
		spare, err := b.Welcome(t.Context(), false)
		must(t, err)
		_, err = a.follow(link, "too short")
		refused(t, err, problem.Invalid, "12 characters")
		first, err := b.follow(link, password)
		must(t, err)
		for _, used := range []string{link, spare} {
			_, err = a.follow(used, password)
			refused(t, err, problem.NotFound, "has been used")
		}
		if link, err := a.Welcome(t.Context(), false); link != "" || err != nil {
			t.Errorf("a later start offers %q, %v", link, err)
		}

		second, err := a.signIn("", " Admin ", "cafe\u0301 au lait, no sugar")
		must(t, err)
		admin := b.holder(second)
		must(t, admin.Check(auth.Administer, auth.Any, auth.Any))
		if a.holder(second[:len(second)-8]).Kind != auth.Anonymous {
			t.Error("a damaged cookie was accepted")
		}
		stream := watch(t, admin)
		_, err = visit(a.holder(second), a.SignOut)
		must(t, err)
		ends(t, stream, auth.ErrRevoked)
		if b.holder(second).Kind != auth.Anonymous || b.holder(first).Kind != auth.Person {
			t.Error("signing out should end that session, and no other")
		}

		_, err = db.Exec(`UPDATE sessions SET expires_at = 1`)
		must(t, err)
		if a.holder(first).Kind != auth.Anonymous {
			t.Error("an expired session was accepted")
		}
	})
}

func TestALinkWorksOnce(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		r := start(t, db, auth.Config{})
		link, err := r.Welcome(t.Context(), true)
		must(t, err)
		var sessions atomic.Int32
		var visitors sync.WaitGroup
		for range 8 {
			visitors.Go(func() {
				if _, err := r.follow(link, ""); err == nil {
					sessions.Add(1)
				}
			})
		}
		visitors.Wait()
		if sessions.Load() != 1 {
			t.Errorf("one link gave %d sessions", sessions.Load())
		}

		link, err = r.SignInLink(t.Context(), auth.FirstAdmin)
		must(t, err)
		_, err = db.Exec(`UPDATE links SET expires_at = 1`)
		must(t, err)
		_, err = r.follow(link, "")
		refused(t, err, problem.NotFound, "expired")
	})
}

func TestGuessesAreThrottledAcrossReplicas(t *testing.T) {
	db := storetest.Open(t, storetest.PostgresURL(t), "")
	replicas := []replica{start(t, db, auth.Config{}), start(t, db, auth.Config{})}
	link, err := replicas[0].Invite(t.Context(), "ops", streamRates)
	must(t, err)
	_, err = replicas[0].follow(link, password)
	must(t, err)

	var checked atomic.Int32
	var guessers sync.WaitGroup
	for i := range 20 {
		guessers.Go(func() {
			if _, err := replicas[i%2].signIn(fmt.Sprintf("2001:db8::%x", i), "ops", "wrong"); problem.Of(err).Kind != problem.TooMany {
				checked.Add(1)
			}
		})
	}
	guessers.Wait()
	if checked.Load() != 5 {
		t.Errorf("%d guesses were checked, want 5", checked.Load())
	}
	_, err = replicas[0].signIn("2001:db8::1", "ops", password)
	refused(t, err, problem.TooMany, "try again in")
	_, err = replicas[0].signIn("192.0.2.1", "ops", password)
	must(t, err) // its owner, elsewhere, is not locked out
	_, err = db.Exec(`UPDATE attempts SET expires_at = 1`)
	must(t, err)
	_, err = replicas[1].signIn("2001:db8::1", "ops", password)
	must(t, err)

	_, err = replicas[0].signIn("192.0.2.1", "typed-in-the-wrong-field\x00", "")
	refused(t, err, problem.Unauthorized, "the name or the password is wrong")
	page, err := audit.New(db).List(t.Context(), audit.Query{Outcome: "denied", Limit: 100}, func(audit.Entry) bool { return true })
	if err != nil || len(page.Entries) != 6 || strings.Contains(fmt.Sprint(page), "wrong-field") {
		t.Errorf("the audit log holds %v, %v", page, err)
	}
}

func TestChangingAPasswordEndsOtherSessions(t *testing.T) {
	r := start(t, storetest.SQLite(t), auth.Config{})
	link, err := r.Invite(t.Context(), "ops", streamRates)
	must(t, err)
	own, err := r.follow(link, password)
	must(t, err)
	other, ctx := r.session("ops"), auth.With(t.Context(), r.holder(own))
	refused(t, r.ChangePassword(ctx, "ops", "wrong", password+"!"), problem.Invalid, "current password")
	must(t, r.ChangePassword(ctx, "ops", password, password+"!"))
	if r.holder(own).Kind != auth.Person || r.holder(other).Kind != auth.Anonymous {
		t.Error("only the session that changed the password should remain")
	}

	_, err = r.ResetPassword(t.Context(), "ops")
	must(t, err)
	_, err = r.signIn("", "ops", password+"!")
	refused(t, err, problem.Unauthorized, "wrong")
	if r.holder(own).Kind != auth.Anonymous {
		t.Error("a session outlived the reset")
	}
}

func TestRolesAndUsersEndAtOnce(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		a, b := start(t, db, auth.Config{}), start(t, db, auth.Config{})
		ctx, admin := t.Context(), auth.Grant{Role: auth.Admin}
		must(t, a.AddUser(ctx, "Ops", admin, streamRates))
		refused(t, a.AddUser(ctx, "ops"), problem.Conflict, "already")
		refused(t, a.AddUser(ctx, "token:ci"), problem.Invalid, "cannot be")
		cookie := a.session("ops")
		asOps := auth.With(ctx, a.holder(cookie))
		made, err := a.CreateToken(asOps, auth.TokenSpec{Name: "own", Grant: admin})
		must(t, err)
		unrelated, _ := a.token(auth.TokenSpec{Name: "unrelated", Grant: admin})
		refused(t, a.Revoke(asOps, "ops", admin.String()), problem.Conflict, "lock yourself out")
		refused(t, a.RemoveUser(asOps, "ops", false), problem.Conflict, "yourself")

		stream := watch(t, b.holder(cookie))
		must(t, a.Revoke(ctx, "ops", admin.String()))
		refused(t, a.Revoke(ctx, "ops", admin.String()), problem.NotFound, "does not have")
		if p := b.holder(cookie); p.Can(auth.Read, "prod", "rates") || !p.Can(auth.Stream, "prod", "rates") {
			t.Errorf("after losing one role: %v", p.Grants)
		}
		ends(t, stream, auth.ErrChanged)

		stream = watch(t, b.holder(cookie))
		must(t, a.RemoveUser(ctx, "ops", false))
		must(t, a.AddUser(ctx, "ops", admin)) // somebody else, under the same name
		ends(t, stream, auth.ErrRevoked)
		if b.holder(cookie).Kind != auth.Anonymous {
			t.Error("a removed user is still signed in")
		}
		_, err = b.bearer(made.Secret)
		refused(t, err, problem.Unauthorized, "revoked")
		_, err = b.bearer(unrelated.Secret)
		must(t, err)
	})
}
