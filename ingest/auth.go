package ingest

import (
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/gofiber/fiber/v2"

	"github.com/kudugateway/kudu-gateway/ingest/internal/access"
	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/settings"
)

// permission is who may use a route.
type permission struct {
	role    string // as a refusal names it
	allows  func(*Server, *request) bool
	audited bool
	// urgent marks health and admin calls, which are served however busy producers keep the node.
	urgent bool
}

func hasRole(role string) func(*Server, *request) bool {
	return func(_ *Server, r *request) bool { return r.caller.Has(role) }
}

var (
	everyone  = permission{urgent: true}
	monitor   = permission{role: "monitor", allows: hasRole(access.Monitor), urgent: true}
	reader    = permission{role: "read", allows: hasRole(access.Read)}
	anyWriter = permission{role: "write", allows: hasRole(access.Write), audited: true}
	admin     = permission{role: "admin", allows: hasRole(access.Admin), audited: true, urgent: true}

	writer = permission{role: "write for this stream", allows: func(_ *Server, r *request) bool {
		return r.caller.MayWrite(r.param("stream"))
	}}
	writerOrReader = permission{role: "read, or write for this stream", allows: func(_ *Server, r *request) bool {
		return r.caller.MayRead(r.param("stream"))
	}}
	writerOrMonitor = permission{role: "monitor, or write for this stream", urgent: true, allows: func(_ *Server, r *request) bool {
		return r.caller.Has(access.Monitor) || r.caller.MayWrite(r.param("stream"))
	}}
	anyWriterOrReader = permission{role: "read or write", allows: func(_ *Server, r *request) bool {
		return r.caller.Has(access.Read) || r.caller.Has(access.Write)
	}}
	tableWriterOrReader = permission{role: "read, or write for a stream of this table", allows: func(s *Server, r *request) bool {
		streams, _, _ := s.config.Catalog.Streams()
		for _, each := range streams {
			if each.Definition.Table == r.param("table") && r.caller.MayWrite(each.Whole().Name) {
				return true
			}
		}
		return r.caller.Has(access.Read)
	}}
)

func (s *Server) authorize(r *request) error {
	needs := r.route.needs
	if needs.allows == nil {
		return nil
	}
	if err := s.refuseOtherSites(r); err != nil {
		return err
	}
	if s.tokens == nil {
		r.caller = access.Anyone
		return nil
	}
	scheme, token, _ := strings.Cut(r.Get(fiber.HeaderAuthorization), " ")
	if strings.EqualFold(scheme, "Bearer") {
		r.caller = s.tokens.Find(strings.TrimSpace(token))
	}
	switch {
	case r.caller == nil:
		r.Set(fiber.HeaderWWWAuthenticate, "Bearer")
		return api.NewProblem(http.StatusUnauthorized, "the token is missing or unknown; send the header Authorization: Bearer TOKEN")
	case !needs.allows(s, r):
		return api.Problemf(http.StatusForbidden, "the token of %q lacks the role that this needs: %s", r.caller.Name, needs.role)
	}
	return nil
}

// audit logs who asked for an admin action, allowed or not. Callers without a
// token are only counted, or anyone could fill the disk.
func (s *Server) audit(r *request, status int) {
	if !r.route.needs.audited || r.caller == nil {
		return
	}
	path := r.Path()
	// Only a query that was accepted is known to hold no misplaced secret. pprof accepts any.
	if query := r.Context().QueryArgs(); query.Len() > 0 && status < http.StatusBadRequest && strings.HasPrefix(path, "/v1/") {
		path += "?" + query.String()
	}
	s.config.Logger.Info("admin action", "who", r.caller.Name, "from", r.IP(), "method", r.Method(), "path", path, "status", status, r.effect)
}

// refuseOtherSites keeps a page in someone's browser from using their access to the gateway.
func (s *Server) refuseOtherSites(r *request) error {
	host, origin, site := string(r.Request().Host()), r.Get(fiber.HeaderOrigin), r.Get("Sec-Fetch-Site")
	// An admin's GET counts too, since it can start a profile.
	changes := r.route.needs.audited || r.Method() != http.MethodGet && r.Method() != http.MethodHead
	foreign := site != "" && site != "same-origin" && site != "none"
	if site == "" && origin != "" {
		parsed, err := url.Parse(origin)
		foreign = err != nil || !strings.EqualFold(parsed.Host, host)
	}
	if changes && foreign {
		return api.NewProblem(http.StatusForbidden, "a page of another site cannot write to or administer the gateway")
	}
	// A site can point its own name at this address. Without tokens, only the name gives that away.
	watched := s.config.Settings.ListensOnLoopback() || changes && (origin != "" || site != "")
	if s.tokens == nil && watched && !s.isOwnName(host) {
		return api.Problemf(http.StatusForbidden,
			"a node without tokens does not answer this to the name %q; use its address, or set --tokens-file or --advertise-url", host)
	}
	return nil
}

func (s *Server) isOwnName(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	own, err := url.Parse(s.config.Settings.URL)
	return net.ParseIP(name) != nil || settings.IsLoopback(name) || err == nil && strings.EqualFold(name, own.Hostname())
}
