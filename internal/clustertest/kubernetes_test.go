//go:build linux && cluster

package clustertest

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"path"
	"sync"
	"testing"

	"github.com/miekg/dns"
	"go.yaml.in/yaml/v3"
)

// The parts of the manifest that reach a pod.
type manifest struct {
	Metadata struct{ Name string }
	Spec     struct {
		ClusterIP                string `yaml:"clusterIP"`
		CompletionMode           string `yaml:"completionMode"`
		Completions, Parallelism int
		Template                 struct {
			Spec struct {
				Subdomain  string
				Containers []struct {
					Env          []struct{ Name, Value string }
					VolumeMounts []struct {
						MountPath string `yaml:"mountPath"`
					} `yaml:"volumeMounts"`
				}
			}
		}
	}
}

// serveName answers for one name, but only after every host in askers has been told twice that there is none.
func (l *lab) serveName(name, address string, askers []*host) {
	var mu sync.Mutex
	owed := map[string]int{}
	for _, h := range askers {
		owed[h.address] = 2
	}
	server := &dns.Server{Handler: dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
		mu.Lock()
		defer mu.Unlock()
		reply, question := new(dns.Msg).SetReply(query), query.Question[0]
		reply.Authoritative = true
		switch asker := w.RemoteAddr().(*net.UDPAddr).IP.String(); {
		case question.Name != name:
			reply.Rcode = dns.RcodeNameError
		case len(owed) > 0:
			reply.Rcode = dns.RcodeNameError
			if question.Qtype == dns.TypeA {
				if owed[asker]--; owed[asker] <= 0 {
					delete(owed, asker)
				}
			}
		case question.Qtype == dns.TypeA:
			reply.Answer = []dns.RR{must(dns.NewRR(name + " A " + address))}
		}
		_ = w.WriteMsg(reply)
	})}
	l.head.onNetwork(func() { server.PacketConn = must(net.ListenPacket("udp", headAddress+":53")) })
	go func() { _ = server.ActivateAndServe() }()
	l.t.Cleanup(func() { _ = server.PacketConn.Close() })
}

func TestTheManifestsPodsJoinThoughTheirNamesComeLate(t *testing.T) {
	var service, job manifest
	file := must(os.Open("../../deploy/kubernetes/job.yaml"))
	defer file.Close()
	documents := yaml.NewDecoder(file)
	check(documents.Decode(&service))
	check(documents.Decode(&job))
	spec := job.Spec.Template.Spec
	if service.Spec.ClusterIP != "None" || spec.Subdomain != service.Metadata.Name || job.Spec.CompletionMode != "Indexed" || job.Spec.Parallelism != job.Spec.Completions {
		t.Fatalf("the pods would have no names, or not run at once: %+v, %+v", service, job)
	}

	l, wave := newLab(t), newPond(t)
	l.serveName(fmt.Sprintf("%s-0.%s.default.svc.cluster.local.", job.Metadata.Name, spec.Subdomain), l.hosts[0].address, l.hosts)
	key := l.write("key", rand.Text())
	pod := func(index int, uid string) *process {
		cmd := with(l.hosts[index%3].command(wave.args...), fmt.Sprint("JOB_COMPLETION_INDEX=", index), "HOME=/nonexistent")
		for _, variable := range spec.Containers[0].Env {
			switch value := variable.Value; {
			case value == "": // from the downward API
				with(cmd, variable.Name+"="+uid)
			case value == path.Join(spec.Containers[0].VolumeMounts[0].MountPath, "key"):
				with(cmd, variable.Name+"="+key)
			default:
				with(cmd, variable.Name+"="+value)
			}
		}
		return start(t, cmd)
	}
	var pods []*process
	last := job.Spec.Completions - 1
	for index := range last {
		pods = append(pods, pod(index, "one"))
	}
	pod(last, "another").exits(1).printed(1, "cannot join the job")
	for _, p := range append(pods, pod(last, "one")) {
		p.exits(0).printed(1, fmt.Sprintf("joined nodes=%d ", job.Spec.Completions))
	}
	wave.verify()
}
