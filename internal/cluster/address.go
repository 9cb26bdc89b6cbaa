package cluster

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"slices"
	"time"

	"github.com/celer/celer/internal/config"
)

// lookUpTime keeps a name server that does not answer from holding up the job.
const lookUpTime = 3 * time.Second

// An Address is one of this host's.
type Address struct {
	IP        netip.Addr
	Interface string
}

// A Choice is where node 0 listens for a job's other nodes.
type Choice struct {
	Address
	Reason string
	// Guess says that the host has other interfaces, and nothing told which is best.
	Guess bool
}

// Hints help to choose an address. All may be zero.
type Hints struct {
	Bind    string     // as in [config.EnvBind]
	OneHost bool       // no other host takes part
	Reached netip.Addr // an address at which another host has reached this one
}

// Listen opens node 0's listener, on a port of the system's choice.
func Listen(ctx context.Context, hints Hints) (*net.TCPListener, Choice, error) {
	choice, err := chooseHere(ctx, hints)
	if err != nil {
		return nil, choice, err
	}
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.AddrPortFrom(choice.IP, 0)))
	return listener, choice, err
}

func chooseHere(ctx context.Context, hints Hints) (Choice, error) {
	own, err := ownAddresses()
	if err != nil {
		return Choice{}, err
	}
	hostName, _ := os.Hostname() // without one, the next rule applies
	return choose(own, hints, hostName, func(name string) []netip.Addr { return lookUp(ctx, name) })
}

// lookUp returns a name's addresses, if it has any.
func lookUp(ctx context.Context, name string) []netip.Addr {
	ctx, cancel := context.WithTimeout(ctx, lookUpTime)
	defer cancel()
	ips, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", name)
	return ips
}

// namesLoopback reports whether host:port has a name that means another host elsewhere, but loopback here.
// Debian resolves a host's own name like that.
func namesLoopback(ctx context.Context, address string) bool {
	host, _, _ := net.SplitHostPort(address) // the settings have checked it
	if _, err := netip.ParseAddr(host); err == nil || host == "localhost" {
		return false
	}
	ips := lookUp(ctx, host)
	return len(ips) > 0 && !slices.ContainsFunc(ips, func(ip netip.Addr) bool { return !ip.IsLoopback() })
}

func (c Choice) String() string {
	text := fmt.Sprintf("node 0 listens on %v (%s), %s", c.IP, c.Interface, c.Reason)
	if c.Guess {
		text += "; set " + config.EnvBind + " to choose"
	}
	return text
}

// Level returns the level at which a choice is logged.
func (c Choice) Level() slog.Level {
	if c.Guess {
		return slog.LevelWarn
	}
	return slog.LevelInfo
}

func choose(own []Address, hints Hints, hostName string, lookUp func(string) []netip.Addr) (Choice, error) {
	among := func(ips ...netip.Addr) func(Address) bool {
		return func(a Address) bool {
			return slices.ContainsFunc(ips, func(ip netip.Addr) bool { return ip.Unmap() == a.IP })
		}
	}
	if bind := hints.Bind; bind != "" {
		const reason = "as " + config.EnvBind + " says"
		block, _ := netip.ParsePrefix(bind) // an invalid one contains nothing
		ip, _ := netip.ParseAddr(bind)
		i := slices.IndexFunc(own, func(a Address) bool { return a.Interface == bind || block.Contains(a.IP) || a.IP == ip })
		if i < 0 && !block.IsValid() && !ip.IsValid() {
			i = slices.IndexFunc(own, among(lookUp(bind)...))
		}
		if i >= 0 {
			return Choice{Address: own[i], Reason: reason}, nil
		} else if ip.IsLoopback() {
			return Choice{Address: Address{ip, "loopback"}, Reason: reason}, nil
		}
		return Choice{}, fmt.Errorf("%s=%.200q matches none of this host's addresses: %v", config.EnvBind, bind, own)
	}
	loopback := Address{netip.AddrFrom4([4]byte{127, 0, 0, 1}), "loopback"}
	outer := slices.DeleteFunc(slices.Clone(own), func(a Address) bool { return a.IP.IsLoopback() })
	if hints.OneHost {
		return Choice{Address: loopback, Reason: "as the job has one host"}, nil
	} else if len(outer) == 0 {
		return Choice{Address: loopback, Reason: "as its host has no other address"}, nil
	}
	if i := slices.IndexFunc(outer, among(hints.Reached)); i >= 0 {
		return Choice{Address: outer[i], Reason: "where ssh reached it"}, nil
	}
	if !slices.ContainsFunc(outer, func(a Address) bool { return a.Interface != outer[0].Interface }) {
		return Choice{Address: outer[0], Reason: "its host's only interface"}, nil
	}
	if i := slices.IndexFunc(outer, among(lookUp(hostName)...)); i >= 0 {
		return Choice{Address: outer[i], Reason: "the address of " + hostName}, nil
	}
	return Choice{Address: outer[0], Reason: "the first of its host's interfaces", Guess: true}, nil
}

// ownAddresses returns the addresses of running interfaces that mean the same on other hosts, IPv4 first.
func ownAddresses() ([]Address, error) {
	interfaces, err := net.Interfaces()
	var own []Address
	for _, iface := range interfaces {
		if iface.Flags&net.FlagRunning == 0 {
			continue
		}
		addrs, _ := iface.Addrs() // it may be gone by now
		for _, addr := range addrs {
			if block, err := netip.ParsePrefix(addr.String()); err == nil && (block.Addr().Is4() || !block.Addr().IsLinkLocalUnicast()) {
				own = append(own, Address{block.Addr(), iface.Name})
			}
		}
	}
	slices.SortStableFunc(own, func(a, b Address) int { return a.IP.BitLen() - b.IP.BitLen() })
	return own, err
}
