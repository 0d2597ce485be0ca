package web

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/tidemark-kafka/tidemark/internal/config"
)

// drainTime is how long requests in progress may take to finish at shutdown.
const drainTime = 15 * time.Second

// Server is the console's listening socket.
type Server struct {
	// URL is the console's address for people, base path included.
	URL      string
	listener net.Listener
	tls      *tls.Config
}

// Listen opens the socket, so that a port in use fails before anything else starts.
func Listen(cfg *config.Server) (_ *Server, err error) {
	s, scheme := &Server{}, "http"
	if cfg.TLSCert != "" {
		certificate, err := tls.LoadX509KeyPair(cfg.TLSCert, cfg.TLSKey)
		if err != nil {
			return nil, fmt.Errorf("tls-cert and tls-key: %w", err)
		}
		s.tls, scheme = &tls.Config{Certificates: []tls.Certificate{certificate}}, "https"
	}
	if s.listener, err = net.Listen("tcp", cfg.Listen); err != nil {
		return nil, err
	}
	s.URL = cmp.Or(cfg.PublicURL, scheme+"://"+Host(s.listener)+cfg.BasePath)
	return s, nil
}

// Host returns the host and port at which a browser on this machine finds a listener.
func Host(listener net.Listener) string {
	addr := listener.Addr().(*net.TCPAddr)
	if addr.IP.IsUnspecified() {
		return net.JoinHostPort("localhost", strconv.Itoa(addr.Port))
	}
	return addr.String()
}

// Serve answers requests until ctx ends, then lets those in progress finish.
func (s *Server) Serve(ctx context.Context, handler http.Handler) error {
	server := &http.Server{
		Handler:           handler,
		TLSConfig:         s.tls,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    128 << 10,
	}
	failed := make(chan error, 1)
	go func() {
		if s.tls != nil {
			failed <- server.ServeTLS(s.listener, "", "")
		} else {
			failed <- server.Serve(s.listener)
		}
	}()
	slog.Info("listening", "address", s.listener.Addr().String(), "url", s.URL)
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	slog.Info("shutting down")
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTime)
	defer cancel()
	if server.Shutdown(drain) != nil {
		return server.Close()
	}
	return nil
}
