//go:build cluster && linux

package faulttest

import (
	"crypto/rand"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/celer/celer/internal/testenv"
)

// A network is hosts in namespaces of their own, which reach nothing outside. Host i has the address
// 10.0.0.i+1 on eth0 and 10.1.0.i+1 on eth1.
type network struct {
	t     *testing.T
	ip    string
	hosts []string
}

func newNamespace(t *testing.T) string {
	name := "celer-" + rand.Text()[:10]
	if output, err := exec.Command("ip", "netns", "add", name).CombinedOutput(); err != nil {
		testenv.Missing(t, "network namespaces", fmt.Errorf("%w: %s", err, output))
	}
	t.Cleanup(func() { command(t, "", "ip", "netns", "delete", name) })
	command(t, "", "ip", "-n", name, "link", "set", "lo", "up")
	return name
}

func command(t *testing.T, input string, args ...string) {
	t.Helper()
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stdin = strings.NewReader(input)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", args, err, output)
	}
}

func newNetwork(t *testing.T, hosts, interfaces int) network {
	ip, err := exec.LookPath("ip")
	if err != nil {
		testenv.Missing(t, "iproute2", err)
	}
	n, hub := network{t: t, ip: ip}, newNamespace(t)
	for range hosts {
		n.hosts = append(n.hosts, newNamespace(t))
	}
	for k := range interfaces {
		command(t, fmt.Sprintf("link add br%[1]d up type bridge\n", k), "ip", "-n", hub, "-batch", "-")
		for i, host := range n.hosts {
			command(t, fmt.Sprintf("link add port%[1]d-%[2]d up master br%[1]d type veth peer name eth%[1]d netns %[3]s\n", k, i, host), "ip", "-n", hub, "-batch", "-")
			command(t, fmt.Sprintf("address add 10.%[1]d.0.%[2]d/24 dev eth%[1]d\nlink set eth%[1]d up\n", k, i+1), "ip", "-n", host, "-batch", "-")
		}
	}
	return n
}

func (n network) start(j job, host, rank int, environ ...string) *node {
	j.command = slices.Concat([]string{n.ip, "netns", "exec", n.hosts[host]}, j.command)
	return j.start(rank, environ...)
}

// startAll starts a node on each host.
func (n network) startAll(program string, environ ...string) (nodes []*node) {
	j := newJob(n.t, program, len(n.hosts), environ...)
	j.join = "10.0.0.1:7000"
	for i := range n.hosts {
		nodes = append(nodes, n.start(j, i, i))
	}
	return nodes
}

// cut silently drops all packets between some hosts and the others.
func (n network) cut(side []int) {
	if _, err := exec.LookPath("nft"); err != nil {
		testenv.Missing(n.t, "nftables", err)
	}
	var addresses []string
	for _, i := range side {
		addresses = append(addresses, fmt.Sprint("10.0.0.", i+1))
	}
	for _, i := range side {
		command(n.t, fmt.Sprintf(`table ip cut {
	chain in { type filter hook input priority 0; ip saddr != { %[1]s } drop; }
	chain out { type filter hook output priority 0; ip daddr != { %[1]s } drop; }
}`, strings.Join(addresses, ", ")), "ip", "netns", "exec", n.hosts[i], "nft", "-f", "-")
	}
}

func TestAPartitionEndsEveryNodeWithTheNameOfOneOnTheOtherSide(t *testing.T) {
	const liveness = 8 * time.Second
	for _, side := range [][]int{{2}, {0}, {1, 3}} {
		t.Run(fmt.Sprint(side), func(t *testing.T) {
			network := newNetwork(t, 4, 1)
			nodes := network.startAll("endless", "CELER_LIVENESS_TIMEOUT="+liveness.String())
			awaitAll(nodes, "running\n")
			network.cut(side)
			cut := time.Now()
			mustFail(`node \d was lost: it did not answer within the liveness time-out of 8s`, nodes...)
			for _, n := range nodes {
				named := int(n.await(`celer: node (\d) was lost`)[1][0] - '0')
				if slices.Contains(side, named) == slices.Contains(side, n.rank) {
					t.Errorf("node %d names node %d, which is on its own side", n.rank, named)
				}
				t.Logf("node %d ended after %v", n.rank, n.endedAt.Sub(cut))
			}
		})
	}
}

func TestAJobRunsOnAHostWithOnlyLoopback(t *testing.T) {
	network, j := newNetwork(t, 1, 0), newJob(t, "short", 2)
	mustSucceed(network.start(j, 0, 0), network.start(j, 0, 1))
}

func TestNodesLogTheirChoiceOfInterfaceAndTakeAnother(t *testing.T) {
	network := newNetwork(t, 3, 2)
	for bind, subnet := range map[string]string{"": "10.0.0.", "eth1": "10.1.0.", "10.1.0.0/16": "10.1.0."} {
		nodes := network.startAll("short", "CELER_BIND="+bind)
		mustSucceed(nodes...)
		for _, n := range nodes {
			n.await(fmt.Sprintf("listening .*address=%s%d:", regexp.QuoteMeta(subnet), n.rank+1))
		}
	}
	mustFail(`cannot bind to "10.2.0.0/16": this host's addresses are .*10\.1\.0\.`, network.startAll("short", "CELER_BIND=10.2.0.0/16")...)
}
