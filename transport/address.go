package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
)

// addressOf returns the address of a TCP or UDP socket, or the zero one for any other.
func addressOf(addr net.Addr) netip.AddrPort {
	ip, ok := addr.(interface{ AddrPort() netip.AddrPort })
	if !ok {
		return netip.AddrPort{}
	}
	return netip.AddrPortFrom(ip.AddrPort().Addr().Unmap(), ip.AddrPort().Port())
}

// resolve returns a host's addresses, IPv4 first.
func resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	for i := range ips {
		ips[i] = ips[i].Unmap()
	}
	sortIPv4First(ips)
	return ips, err
}

func sortIPv4First(ips []netip.Addr) {
	slices.SortStableFunc(ips, func(a, b netip.Addr) int { return cmp.Compare(a.BitLen(), b.BitLen()) })
}

// resolveSeeds returns the addresses that [Config.Join] stands for now, or an error if there are none.
func resolveSeeds(ctx context.Context, names []string) ([]netip.AddrPort, error) {
	var seeds []netip.AddrPort
	var failure error
	for _, name := range names {
		host, port, err := splitAddress(name)
		if err != nil {
			return nil, err
		}
		ips, err := resolve(ctx, host)
		failure = cmp.Or(failure, err)
		for _, ip := range ips {
			seeds = append(seeds, netip.AddrPortFrom(ip, port))
		}
	}
	if len(seeds) == 0 {
		return nil, cmp.Or(failure, errors.New("no address was found"))
	}
	return seeds, nil
}

// routeTo returns the address from which this host reaches a seed. It sends nothing.
func routeTo(seeds []netip.AddrPort) (ip netip.Addr, err error) {
	for _, seed := range seeds {
		var probe *net.UDPConn
		if probe, err = net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(seed)); err == nil {
			return addressOf(probe.LocalAddr()).Addr(), probe.Close()
		}
	}
	return netip.Addr{}, err
}

// bindAddress returns the address that [Config.Bind] asks for, or the zero one if it leaves the choice.
func bindAddress(ctx context.Context, bind string) (netip.Addr, error) {
	if bind == "" {
		return netip.Addr{}, nil
	}
	if ip, err := netip.ParseAddr(bind); err == nil {
		if ip.IsUnspecified() {
			return netip.Addr{}, fmt.Errorf("cannot bind to %q: peers need one address; name it, or its interface", bind)
		}
		return ip.Unmap(), nil
	}
	if block, err := netip.ParsePrefix(bind); err == nil {
		all, err := usable(net.InterfaceAddrs())
		if i := slices.IndexFunc(all, block.Contains); i >= 0 {
			return all[i], nil
		}
		return netip.Addr{}, cmp.Or(err, fmt.Errorf("cannot bind to %q: this host's addresses are %v", bind, all))
	}
	if iface, err := net.InterfaceByName(bind); err == nil {
		ips, err := usable(iface.Addrs())
		if len(ips) > 0 {
			return ips[0], nil
		}
		return netip.Addr{}, cmp.Or(err, fmt.Errorf("cannot bind to %q: the interface has no address", bind))
	}
	if ips, _ := resolve(ctx, bind); len(ips) > 0 {
		return ips[0], nil
	}
	return netip.Addr{}, fmt.Errorf("cannot bind to %q: it is no address, CIDR block, interface or host name", bind)
}

// usable returns the addresses of interfaces that mean the same on other hosts, IPv4 first.
func usable(addrs []net.Addr, err error) ([]netip.Addr, error) {
	var ips []netip.Addr
	for _, addr := range addrs {
		block, err := netip.ParsePrefix(addr.String())
		if ip := block.Addr(); err == nil && (ip.Is4() || !ip.IsLinkLocalUnicast()) {
			ips = append(ips, ip)
		}
	}
	sortIPv4First(ips)
	return ips, err
}
