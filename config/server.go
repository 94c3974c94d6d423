package config

import (
	"net"
	"strconv"
	"strings"
)

// Server is where the daemon serves the console, the API and the metrics.
type Server struct {
	Listen    string `yaml:"listen" default:"127.0.0.1:8470"`
	PublicURL string `yaml:"public_url"` // where people reach the console, without a final slash; notices link to it
}

func (s *Server) finish(in section) {
	_, port, err := net.SplitHostPort(s.Listen)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		in.fault("listen", `must be a host and a port, such as 127.0.0.1:8470, or ":8470" for every interface`)
	}
	in.checkWebURL("public_url", &s.PublicURL)
	if strings.ContainsAny(s.PublicURL, "@?#") {
		in.fault("public_url", "must have no login, query or fragment")
	}
	s.PublicURL = strings.TrimRight(s.PublicURL, "/")
}
