package handlers

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/internal/problem"
	"github.com/tidemark-kafka/tidemark/views"
)

// SignInPage shows the form, or passes on someone who is signed in already.
func (a *App) SignInPage(w http.ResponseWriter, r *http.Request) error {
	if auth.From(r.Context()).Kind == auth.Person {
		return goOn(w, r, r.FormValue("next"))
	}
	return render(w, r, views.SignIn(a.signInForm(r)))
}

// SignIn checks a name and a password.
func (a *App) SignIn(w http.ResponseWriter, r *http.Request) error {
	if err := a.Auth.SignIn(w, r, r.PostFormValue("name"), r.PostFormValue("password")); err != nil {
		return a.signInFailed(w, r, err)
	}
	return goOn(w, r, r.FormValue("next"))
}

// OpenLink follows a one-time link. One that sets a password is not spent by
// looking at it, since chat programs fetch the links that people paste.
func (a *App) OpenLink(w http.ResponseWriter, r *http.Request) error {
	code := r.FormValue("code")
	link, err := a.Auth.Link(r.Context(), code)
	if err == nil && link.SetsPassword {
		return render(w, r, views.ChoosePassword(link.User.Name, code, ""))
	}
	if err == nil {
		err = a.Auth.UseLink(w, r, code, "")
	}
	if err != nil && auth.From(r.Context()).Kind != auth.Person {
		return a.signInFailed(w, r, err)
	}
	return goOn(w, r, r.FormValue("next"))
}

// ChoosePassword spends a one-time link on a new password.
func (a *App) ChoosePassword(w http.ResponseWriter, r *http.Request) error {
	code := r.FormValue("code")
	link, err := a.Auth.Link(r.Context(), code)
	if err != nil {
		return a.signInFailed(w, r, err)
	}
	if err := a.Auth.UseLink(w, r, code, r.PostFormValue("password")); err != nil {
		known := explain(r, err)
		return renderStatus(w, r, statuses[known.Kind], views.ChoosePassword(link.User.Name, code, known.Error()))
	}
	return goOn(w, r, "")
}

// BeginSSO sends the browser to the identity provider.
func (a *App) BeginSSO(w http.ResponseWriter, r *http.Request) error {
	to, err := a.Auth.BeginSSO(w, r, r.FormValue("next"))
	if err != nil {
		return a.signInFailed(w, r, err)
	}
	return redirect(w, r, to, "")
}

// FinishSSO takes the browser back from the identity provider.
func (a *App) FinishSSO(w http.ResponseWriter, r *http.Request) error {
	next, err := a.Auth.FinishSSO(w, r)
	if err != nil {
		return a.signInFailed(w, r, err)
	}
	return goOn(w, r, next)
}

// SignOut ends the session.
func (a *App) SignOut(w http.ResponseWriter, r *http.Request) error {
	if err := a.Auth.SignOut(w, r); err != nil {
		return err
	}
	return redirect(w, r, views.URL(r.Context(), "/signin"), "You have signed out.")
}

// AccountPage shows callers their own roles.
func (a *App) AccountPage(w http.ResponseWriter, r *http.Request) error {
	u, err := a.ownUser(r)
	if err != nil {
		return err
	}
	return render(w, r, views.Account(u))
}

// ChangePassword changes the caller's own password.
func (a *App) ChangePassword(w http.ResponseWriter, r *http.Request) error {
	u, err := a.ownUser(r)
	if err != nil {
		return err
	}
	if err := a.Auth.ChangePassword(r.Context(), u.Name, r.PostFormValue("current"), r.PostFormValue("password")); err != nil {
		return err
	}
	return redirect(w, r, views.URL(r.Context(), "/account"), "Your password is changed, and your other sessions have ended.")
}

func (a *App) ownUser(r *http.Request) (auth.User, error) {
	caller := auth.From(r.Context())
	if caller.Kind != auth.Person {
		return auth.User{}, problem.New(problem.Forbidden, "a token has no account")
	}
	return a.Auth.User(r.Context(), caller.Name)
}

func (a *App) signInForm(r *http.Request) views.SignInForm {
	return views.SignInForm{Name: r.PostFormValue("name"), Next: r.FormValue("next"), SSO: a.Auth.SSOLabel()}
}

func (a *App) signInFailed(w http.ResponseWriter, r *http.Request, err error) error {
	form, known := a.signInForm(r), explain(r, err)
	form.Failure = known.Error()
	return renderStatus(w, r, statuses[known.Kind], views.SignIn(form))
}

// goOn leads to the page that was asked for before signing in, if it is one of ours.
func goOn(w http.ResponseWriter, r *http.Request, next string) error {
	// Browsers read a backslash as a slash, and skip tabs, which url.Parse refuses.
	if _, err := url.Parse(next); err != nil || !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//") || strings.Contains(next, `\`) {
		next = "/"
	}
	return redirect(w, r, views.URL(r.Context(), next), "")
}
