package handlers

import (
	"net/http"

	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/internal/units"
	"github.com/tidemark-kafka/tidemark/views"
)

// ListTokens lists the tokens, without their secrets.
func (a *App) ListTokens(w http.ResponseWriter, r *http.Request) error {
	tokens, err := a.Auth.Tokens(r.Context())
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, map[string]any{"tokens": tokens})
}

// CreateToken makes a token and gives its secret, this once.
func (a *App) CreateToken(w http.ResponseWriter, r *http.Request) error {
	var spec auth.TokenSpec
	if err := readJSON(r, &spec); err != nil {
		return err
	}
	token, err := a.Auth.CreateToken(r.Context(), spec)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusCreated, token)
}

// RevokeToken deletes a token.
func (a *App) RevokeToken(w http.ResponseWriter, r *http.Request) error {
	if err := a.Auth.RevokeToken(r.Context(), Param(r, "id")); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// TokensPage lists the tokens.
func (a *App) TokensPage(w http.ResponseWriter, r *http.Request) error {
	return a.showTokens(w, r, auth.Token{})
}

// SubmitToken is CreateToken for the page's form.
func (a *App) SubmitToken(w http.ResponseWriter, r *http.Request) error {
	spec := auth.TokenSpec{Name: r.PostFormValue("name"), Grant: grantForm(r), KeyPrefix: r.PostFormValue("keyPrefix")}
	if text := r.PostFormValue("expiresIn"); text != "" {
		lifetime, err := units.ParseDuration(text)
		if err != nil {
			return problem.New(problem.Invalid, "%w", err)
		}
		spec.ExpiresIn = &lifetime
	}
	token, err := a.Auth.CreateToken(r.Context(), spec)
	if err != nil {
		return err
	}
	return a.showTokens(w, r, token)
}

// SubmitRevokeToken is RevokeToken for the page's button.
func (a *App) SubmitRevokeToken(w http.ResponseWriter, r *http.Request) error {
	if err := a.Auth.RevokeToken(r.Context(), Param(r, "id")); err != nil {
		return err
	}
	return redirect(w, r, views.URL(r.Context(), "/tokens"), "The token is revoked, and its streams have ended.")
}

func (a *App) showTokens(w http.ResponseWriter, r *http.Request, created auth.Token) error {
	tokens, err := a.Auth.Tokens(r.Context())
	if err != nil {
		return err
	}
	return render(w, r, views.Tokens(tokens, created))
}
