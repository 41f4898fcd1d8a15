package localkudu

import (
	"path/filepath"
	"slices"
	"strings"
)

var fastFlags = []string{
	"--never_fsync",
	"--log_preallocate_segments=false",
	"--log_container_preallocate_bytes=0",
	"--raft_heartbeat_interval_ms=100",
}

func (c *Cluster) masterFlags(s *Server) []string {
	var flags []string
	if len(c.masters) > 1 {
		peers := c.DirectMasters()
		if !c.proxiesClientsOnly() {
			peers = strings.Join(c.MasterAddresses(), ",")
		}
		flags = append(flags, "--master_addresses="+peers)
	}
	if len(c.tabletServers) < 3 {
		flags = append(flags, "--default_num_replicas=1")
	}
	return slices.Concat(c.commonFlags(s), flags, c.kdc.masterFlags(), c.options.MasterFlags, c.addressFlags(s))
}

func (c *Cluster) tabletServerFlags(s *Server) []string {
	flags := []string{"--tserver_master_addrs=" + c.DirectMasters()}
	if c.options.Fast {
		flags = append(flags, "--heartbeat_interval_ms=100")
	}
	return slices.Concat(c.commonFlags(s), flags, c.options.TabletServerFlags, c.addressFlags(s))
}

func (c *Cluster) commonFlags(s *Server) []string {
	flags := []string{
		"--fs_wal_dir=" + filepath.Join(c.dir, s.name),
		// By default Kudu stops when less than 1% of the disk is free, however large the disk.
		"--fs_wal_dir_reserved_bytes=0",
		"--fs_data_dirs_reserved_bytes=0",
		"--metrics_log_interval_ms=0", // or every server leaves a diagnostics log in /tmp
		"--webserver_enabled=false",
		"--webserver_port=0",
		"--host_for_tests=127.0.0.1",
	}
	if c.options.Fast {
		flags = append(flags, fastFlags...)
	}
	return append(flags, c.kdc.serverFlags()...)
}

// addressFlags follow the caller's flags, so that those cannot open a server beyond loopback.
func (c *Cluster) addressFlags(s *Server) []string {
	flags := []string{"--rpc_bind_addresses=" + s.DirectAddress(), "--rpc_reuseport=true", "--webserver_interface=127.0.0.1"}
	switch {
	case s.proxiedPort != nil:
		return append(flags, "--rpc_proxied_addresses="+s.proxiedPort.Address(), "--rpc_proxy_advertised_addresses="+s.Address())
	case s.proxy != nil:
		return append(flags, "--rpc_advertised_addresses="+s.Address())
	}
	return flags
}

// proxiesClientsOnly reports whether Kudu can advertise a proxy to clients and not to its own servers.
func (c *Cluster) proxiesClientsOnly() bool { return c.AtLeast("1.17.0") }
