package handlers

import (
	"net/http"
	"slices"
	"strings"
	"unicode"

	"github.com/tidemark-kafka/tidemark/internal/auth"
	"github.com/tidemark-kafka/tidemark/views"
)

// UsersPage lists the users.
func (a *App) UsersPage(w http.ResponseWriter, r *http.Request) error {
	return a.showUsers(w, r, views.PasswordLink{})
}

// InviteUser adds a user and shows the link to pass on to them.
func (a *App) InviteUser(w http.ResponseWriter, r *http.Request) error {
	name := r.PostFormValue("name")
	link, err := a.Auth.Invite(r.Context(), name, grantForm(r))
	if err != nil {
		return err
	}
	return a.showUsers(w, r, views.PasswordLink{User: name, URL: link})
}

func (a *App) showUsers(w http.ResponseWriter, r *http.Request, link views.PasswordLink) error {
	users, err := a.Auth.Users(r.Context())
	if err != nil {
		return err
	}
	return render(w, r, views.Users(users, link))
}

// UserPage shows one user and their roles.
func (a *App) UserPage(w http.ResponseWriter, r *http.Request) error { return a.showUser(w, r, "") }

// ResetPassword ends a user's password and shows the link at which they choose another.
func (a *App) ResetPassword(w http.ResponseWriter, r *http.Request) error {
	link, err := a.Auth.ResetPassword(r.Context(), Param(r, "user"))
	if err != nil {
		return err
	}
	return a.showUser(w, r, link)
}

func (a *App) showUser(w http.ResponseWriter, r *http.Request, link string) error {
	u, err := a.Auth.User(r.Context(), Param(r, "user"))
	if err != nil {
		return err
	}
	tokens, err := a.Auth.Tokens(r.Context())
	if err != nil {
		return err
	}
	tokens = slices.DeleteFunc(tokens, func(t auth.Token) bool { return t.CreatedBy != u.Name })
	return render(w, r, views.User(u, tokens, views.PasswordLink{User: u.Name, URL: link}))
}

// GrantRole gives a user another role.
func (a *App) GrantRole(w http.ResponseWriter, r *http.Request) error {
	name := Param(r, "user")
	if err := a.Auth.Grant(r.Context(), name, grantForm(r)); err != nil {
		return err
	}
	return redirect(w, r, views.UserURL(r.Context(), name, ""), "The role is granted.")
}

// RevokeRole takes a role from a user.
func (a *App) RevokeRole(w http.ResponseWriter, r *http.Request) error {
	name := Param(r, "user")
	if err := a.Auth.Revoke(r.Context(), name, r.PostFormValue("role")); err != nil {
		return err
	}
	return redirect(w, r, views.UserURL(r.Context(), name, ""), "The role is taken away.")
}

// RemoveUser deletes a user.
func (a *App) RemoveUser(w http.ResponseWriter, r *http.Request) error {
	name := Param(r, "user")
	if err := a.Auth.RemoveUser(r.Context(), name, r.PostFormValue("keepTokens") != ""); err != nil {
		return err
	}
	return redirect(w, r, views.URL(r.Context(), "/users"), name+" is removed.")
}

// grantForm reads the fields of a role. One left blank is an empty list, which
// is refused: reaching everything takes a typed *.
func grantForm(r *http.Request) auth.Grant {
	patterns := func(field string) []string {
		list := strings.FieldsFunc(r.PostFormValue(field), func(c rune) bool { return c == ',' || c == ';' || unicode.IsSpace(c) })
		if slices.Equal(list, []string{auth.All}) {
			return nil
		}
		return list
	}
	return auth.Grant{Role: auth.Role(r.PostFormValue("role")), Clusters: patterns("clusters"), Topics: patterns("topics"),
		Decrypt: r.PostFormValue("decrypt") != ""}
}
