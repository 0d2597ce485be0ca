package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/tidemark-kafka/tidemark/e2e/harness"
	"github.com/tidemark-kafka/tidemark/e2e/kafka"
)

// textStream is the text of an open stream.
type textStream struct {
	t    *testing.T
	body *bufio.Reader
}

func openTextStream(t *testing.T, c harness.Client, path string, headers ...string) textStream {
	t.Helper()
	response := c.Open(t, http.MethodGet, path, nil, headers...)
	if response.StatusCode != http.StatusOK {
		t.Fatalf("%s: status %d", path, response.StatusCode)
	}
	return newTextStream(t, response)
}

func newTextStream(t *testing.T, response *http.Response) textStream {
	return textStream{t, bufio.NewReader(response.Body)}
}

// through returns the text up to the end of the event that holds want.
func (s textStream) through(want string) (text string) {
	s.t.Helper()
	for !strings.Contains(text, want) || !strings.HasSuffix(text, "\n\n") {
		line, err := s.body.ReadString('\n')
		if text += line; err != nil {
			s.t.Fatalf("%v before %q in\n%s", err, want, text)
		}
	}
	return text
}

// endsWith waits for the server to close the stream.
func (s textStream) endsWith(want string) {
	s.t.Helper()
	if text, err := io.ReadAll(s.body); err != nil || !strings.Contains(string(text), want) {
		s.t.Errorf("the stream should end with %q: %v\n%s", want, err, text)
	}
}

const streamSecret = "the secret that the shop's backend signs with"

func customerJWT(t *testing.T, topic, customer string, lifetime time.Duration) string {
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{"iss": "shop", "aud": "tidemark", "sub": customer,
		"exp": time.Now().Add(lifetime).Unix(), "topics": []string{topic}, "keyPrefix": customer + "/"}).SignedString([]byte(streamSecret))
	if err != nil {
		t.Fatal(err)
	}
	return token
}

func TestStreamTokensSeeOnlyTheirKeys(t *testing.T) {
	broker := kafka.Fake(t)
	topic, other := broker.Topic(t, 2, "cleanup.policy=compact"), broker.Topic(t, 1)
	broker.Produce(t, topic, kafka.Put("acme/1", `"mine"`), kafka.Put("acme2/1", `"theirs"`), kafka.Put("globex/1", `"theirs"`))
	console := harness.Serve(t, broker, "--config", harness.File(t, "console.yaml", fmt.Sprintf("jwt: {issuer: shop, audience: tidemark, secret: %q}", streamSecret)))
	visitor, path := console.As(""), harness.API+"/stream?topic="+topic
	id, stored := issueToken(t, console.Client, fmt.Sprintf(`"role":"stream","topics":[%q],"keyPrefix":"acme/"`, topic))
	signed := customerJWT(t, topic, "acme", time.Hour)
	everything := openTextStream(t, console.Client, path).through("event: ready")
	adminsID := regexp.MustCompile(`(?s).*id: (\S+)`).FindStringSubmatch(everything)[1]

	for _, token := range []string{stored, signed} {
		for options, mine := range map[string]bool{
			"": true, "&prefix=a": true, "&from=earliest": true, "&keyFrom=a&keyTo=z": true, "&lastEventId=" + adminsID: false,
			"&prefix=globex": false, "&keyFrom=b&keyTo=z": false, "&q=theirs": false,
		} {
			text := openTextStream(t, visitor, path+"&token="+token+options).through("event: ready")
			if strings.Contains(text, "theirs") || mine && !strings.Contains(text, "mine") {
				t.Errorf("with %q the stream is\n%s", options, text)
			}
		}
		visitor.Get(t, path+"&token="+token+"&topic="+other).Expect(403)
		visitor.Get(t, harness.API+"/topics/"+topic+"/state?token="+token).Expect(403)
	}
	visitor.Get(t, path+"&token="+harness.AdminToken).Expect(403, "stream role")

	live, log := openTextStream(t, visitor, path+"&token="+stored), openTextStream(t, visitor, path+"&from=latest&token="+signed)
	live.through("event: ready")
	log.through("event: ready")
	keyless := kafka.Put("", `"theirs"`)
	keyless.Key = nil
	broker.ProduceTo(t, topic, 0, kafka.Put("globex/2", `"theirs"`), keyless, kafka.Tombstone("globex/2"), kafka.Put("acme/2", `"last"`))
	if text := live.through("last") + log.through("last"); strings.Contains(text, "globex") || strings.Contains(text, "theirs") {
		t.Errorf("live records of others came through:\n%s", text)
	}

	console.Do(t, http.MethodDelete, "/api/v1/tokens/"+id, nil).Expect(204)
	live.endsWith("token-revoked")
	visitor.Get(t, path+"&token="+stored).Expect(401)
	openTextStream(t, visitor, path+"&token="+customerJWT(t, topic, "acme", 3*time.Second)).endsWith("token-expired")
	metrics := console.Get(t, "/metrics").Body
	for _, secret := range []string{stored, signed, streamSecret, harness.AdminToken} {
		if strings.Contains(console.Log()+metrics, secret) {
			t.Error("the log or the metrics hold a secret")
		}
	}
}

func TestPublicTopicsAndCORS(t *testing.T) {
	broker := kafka.Fake(t)
	public, private := broker.Topic(t, 1), broker.Topic(t, 1)
	issuer := httptest.NewServer(http.NotFoundHandler())
	defer issuer.Close()
	const shop, local, stranger = "https://shop.test", "http://localhost:5173", "https://elsewhere.test"
	console := harness.Serve(t, broker, "--base-path", "/kafka", "--config", harness.File(t, "console.yaml", fmt.Sprintf(`
cors-origins: [%q]
public: [{topics: [%q], origins: [loopback]}]
jwt: {issuer: shop, audience: tidemark, jwks-url: %q}`, shop, public, issuer.URL)))
	visitor, stream := console.As(""), harness.API+"/stream?topic="

	for _, c := range []struct {
		client       harness.Client
		path, origin string
		status       int
		readable     bool
	}{
		{visitor, stream + public, local, 200, true},
		{visitor, stream + public, shop, 200, true},
		{visitor, stream + public, stranger, 200, false},
		{visitor, stream + public + "&topic=" + private, local, 401, false},
		{visitor, stream + private, shop, 401, true},
		{visitor, harness.API + "/topics/" + public + "/state?topic=" + public, local, 401, false},
		{console.Client, stream + private, local, 200, false},
		{console.Client, harness.API + "/topics", shop, 200, true},
		{console.Client, harness.API + "/topics", stranger, 200, false},
		{console.Client, "/tokens", shop, 200, false},
	} {
		got := c.client.Open(t, http.MethodGet, c.path, nil, "Origin", c.origin)
		_ = got.Body.Close()
		if got.StatusCode != c.status || (got.Header.Get("Access-Control-Allow-Origin") == c.origin) != c.readable || got.Header.Get("Access-Control-Allow-Credentials") != "" {
			t.Errorf("%s from %s: %d %v", c.path, c.origin, got.StatusCode, got.Header)
		}
	}
	preflight := visitor.Do(t, http.MethodOptions, stream+private, nil, "Origin", shop,
		"Access-Control-Request-Method", "GET", "Access-Control-Request-Headers", "authorization,last-event-id")
	if preflight.Expect(200).Header.Get("Access-Control-Allow-Origin") != shop {
		t.Errorf("the preflight's answer is %v", preflight.Header)
	}
	console.Post(t, "/api/v1/tokens", `{"name":"x","role":"stream"}`, "Origin", shop, "Sec-Fetch-Site", "cross-site").Expect(201)

	// A token's prefix must not make a public topic look empty.
	broker.Produce(t, public, kafka.Put("EUR/USD", "1"))
	_, customer := issueToken(t, console.Client, fmt.Sprintf(`"role":"stream","topics":[%q],"keyPrefix":"acme/"`, private))
	_, narrowed := issueToken(t, console.Client, fmt.Sprintf(`"role":"stream","topics":[%q],"keyPrefix":"USD/"`, public))
	console.As(customer).Stream(t, "topic="+public).Expect("reset", "put EUR/USD=1", "ready")
	console.As(customer).Get(t, stream+public+"&topic="+private).Expect(400, "a stream of their own")
	console.As(narrowed).Stream(t, "topic="+public).Expect("reset", "ready")

	// While a JWT cannot be checked, an EventSource must be told to come back, not turned away for good.
	unchecked, _ := jwt.New(jwt.SigningMethodES256).SigningString()
	visitor.Get(t, stream+private+"&token="+unchecked+".AAAA").Expect(200, "event: end", `"retry":true`).Lacks("event: reset")
}
