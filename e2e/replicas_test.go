package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/tidemark-kafka/tidemark/e2e/harness"
	"github.com/tidemark-kafka/tidemark/e2e/kafka"
	"github.com/tidemark-kafka/tidemark/internal/store/storetest"
)

func TestTwoReplicasOnPostgreSQL(t *testing.T) {
	database, broker, provider := storetest.PostgresURL(t), kafka.Fake(t), startIdentityProvider(t)
	topic := broker.Topic(t, 2, "cleanup.policy=compact")
	file := harness.File(t, "console.yaml", provider.settings("platform: [{role: admin}]"))
	start := func(flags ...string) *harness.Console {
		return harness.Start(t, []string{"OIDC_SECRET=client-secret-value", "TIDEMARK_DATABASE=" + database},
			append([]string{"serve", "--brokers", broker.Addr(), "--config", file}, flags...)...)
	}
	a := start()
	b := start("--public-url", a.URL) // as behind one load balancer
	b.URL = "http://" + b.Addr
	stream := harness.API + "/stream?topic=" + topic

	t.Run("single sign-on begins on one and ends on the other", func(t *testing.T) {
		provider.vouch(member("1", "ops", "platform"), nil)
		callback, cookie := provider.authorize(t, a.Client)
		cookie = cookieOf(b.As("").Get(t, callback, "Cookie", cookie).Expect(303))
		open := openTextStream(t, a.As(""), stream, "Cookie", cookie)
		b.As("").Post(t, "/signout", nil, "Cookie", cookie).Expect(303)
		a.As("").Get(t, "/account", "Cookie", cookie).Expect(401)
		open.endsWith("token-revoked")
	})

	t.Run("a role and a user end on the other", func(t *testing.T) {
		link := accessCommand(t, "user", "add", "treasury", "--role", "viewer", "--database", database, "--data-dir", t.TempDir())
		cookie := cookieOf(choosePassword(t, a.Client, link))
		open := openTextStream(t, b.As(""), stream, "Cookie", cookie)
		a.Post(t, "/users/treasury/revoke", url.Values{"role": {"viewer on all topics"}}).Expect(303)
		b.As("").Get(t, stream, "Cookie", cookie).Expect(403)
		open.endsWith("roles-changed")
		a.Post(t, "/users/treasury/remove", nil).Expect(303)
		b.As("").Get(t, "/account", "Cookie", cookie).Expect(401)
	})

	t.Run("a token ends on the other", func(t *testing.T) {
		id, secret := issueToken(t, a.Client, `"role":"stream"`)
		open := openTextStream(t, b.As(secret), stream)
		a.Do(t, http.MethodDelete, "/api/v1/tokens/"+id, nil).Expect(204)
		b.As(secret).Get(t, stream).Expect(401)
		open.endsWith("token-revoked")
	})

	t.Run("a change is applied once", func(t *testing.T) {
		var lines strings.Builder
		for i := range 500 {
			fmt.Fprintf(&lines, "key-%d, %d\n", i, i)
		}
		var change struct{ ID string }
		a.Post(t, harness.API+"/topics/"+topic+"/changes", lines.String()).Expect(201).JSON(&change)
		path, statuses := harness.API+"/changes/"+change.ID, make([]int, 6)
		var callers sync.WaitGroup
		for i := range statuses {
			callers.Go(func() { statuses[i] = []*harness.Console{a, b}[i%2].Post(t, path+"/apply", nil).Status })
		}
		callers.Wait()
		kafka.Eventually(t, "the change", func() bool { return strings.Contains(b.Get(t, path).Body, `"status":"applied"`) })
		if written := len(broker.Read(t, topic)); written != 500 || fmt.Sprint(statuses) != "[202 202 202 202 202 202]" {
			t.Errorf("%d records were written; the answers were %v", written, statuses)
		}
	})

	t.Run("streams outlast the database, and the rest recovers", func(t *testing.T) {
		_, secret := issueToken(t, a.Client, `"role":"viewer"`)
		open := b.As(secret).Stream(t, "from=latest&topic="+topic)
		open.Expect("ready")
		config, err := pgx.ParseConfig(database)
		storeStep(t, err)
		name := config.Database
		config.Database = "postgres"
		server, err := pgx.ConnectConfig(t.Context(), config)
		storeStep(t, err)
		defer func() { _ = server.Close(t.Context()) }()
		run := func(statement string) {
			_, err := server.Exec(t.Context(), fmt.Sprintf(statement, name))
			storeStep(t, err)
		}

		run("ALTER DATABASE %s ALLOW_CONNECTIONS false")
		run("SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE datname = '%s'")
		b.Get(t, "/healthz").Expect(200)
		b.Get(t, "/readyz").Expect(503)
		b.As(secret).Get(t, harness.API+"/topics").Expect(503, "its database")
		b.As(secret).Stream(t, "topic="+topic).Expect("end unavailable")
		broker.Produce(t, topic, kafka.Put("meanwhile", "1"))
		open.Expect("put meanwhile=1")

		run("ALTER DATABASE %s ALLOW_CONNECTIONS true")
		awaitAnswer(t, b.As(secret), harness.API+"/topics", topic)
		awaitAnswer(t, b.Client, "/readyz", "ok")
	})

	a.Kill()
	awaitAnswer(t, b.Client, "/api/v1/audit", "session.signin", "session.signout", "user.add", "user.revoke", "user.remove", "token.revoke")
}
