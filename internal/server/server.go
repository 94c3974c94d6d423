// Package server serves the daemon's HTTP routes.
package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"go.uber.org/zap"

	"github.com/tailwater-cdc/tailwater/internal/ops"
)

// Server is the daemon's listener.
type Server struct {
	listener net.Listener
	http     *http.Server
}

// Listen binds the configured address. Ready reports whether the daemon takes commands.
func Listen(ctx context.Context, operations *ops.Local, ready func() bool, log *zap.Logger) (*Server, error) {
	address := operations.Config().Server.Listen
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("server.listen %s cannot be used: %w; free the port or name another", address, err)
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") })
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !ready() {
			http.Error(w, "starting", http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, "ok")
	})
	return &Server{listener, &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second, ErrorLog: zap.NewStdLog(log)}}, nil
}

// Serve answers requests until ctx ends.
func (s *Server) Serve(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { _ = s.http.Close() })()
	if err := s.http.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
