package web

import (
	"github.com/tidemark-kafka/tidemark/handlers"
	"github.com/tidemark-kafka/tidemark/internal/auth"
)

func (r router) accessRoutes(app *handlers.App) {
	r.get("/signin", auth.Open, app.SignInPage)
	r.post("/signin", auth.Open, app.SignIn)
	r.get(auth.LinkPath, auth.Open, app.OpenLink)
	r.post(auth.LinkPath, auth.Open, app.ChoosePassword)
	r.get("/signin/oidc", auth.Open, app.BeginSSO)
	r.get(auth.CallbackPath, auth.Open, app.FinishSSO)
	r.post("/signout", auth.SignedIn, app.SignOut)
	r.get("/account", auth.SignedIn, app.AccountPage)
	r.post("/account/password", auth.SignedIn, app.ChangePassword)

	r.get("/users", auth.Administer, app.UsersPage)
	r.post("/users", auth.Administer, app.InviteUser)
	r.get("/users/{user}", auth.Administer, app.UserPage)
	r.post("/users/{user}/grant", auth.Administer, app.GrantRole)
	r.post("/users/{user}/revoke", auth.Administer, app.RevokeRole)
	r.post("/users/{user}/reset", auth.Administer, app.ResetPassword)
	r.post("/users/{user}/remove", auth.Administer, app.RemoveUser)

	r.get("/tokens", auth.Administer, app.TokensPage)
	r.post("/tokens", auth.Administer, app.SubmitToken)
	r.post("/tokens/{id}/revoke", auth.Administer, app.SubmitRevokeToken)
	r.get(api+"/tokens", auth.Administer, app.ListTokens)
	r.post(api+"/tokens", auth.Administer, app.CreateToken)
	r.delete(api+"/tokens/{id}", auth.Administer, app.RevokeToken)

	r.get("/audit", auth.Read, app.AuditPage)
	r.get(api+"/audit", auth.Read, app.ListAudit)
}
