package server

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// These tests only parse. Nothing is dialled.

type parsed struct {
	hosts, master   string
	db              int
	tls             bool
	redis, sentinel login
}

func TestParseReadsEachSpelling(t *testing.T) {
	secret := login{password: "pw"}
	for text, want := range map[string]parsed{
		"cache":                          {hosts: "cache:6379"},
		" cache:7000\n":                  {hosts: "cache:7000"},
		"cache:7000/2":                   {hosts: "cache:7000", db: 2},
		":7000":                          {hosts: "localhost:7000"},
		"[::1]:7000":                     {hosts: "[::1]:7000"},
		"::1":                            {hosts: "[::1]:6379"},
		"redis://[::1]/1":                {hosts: "[::1]:6379", db: 1},
		"tcp://cache:7000":               {hosts: "cache:7000"},
		"REDIS://cache/":                 {hosts: "cache:6379"},
		"valkeys://cache?db=3":           {hosts: "cache:6379", db: 3, tls: true},
		"rediss://app:pw@cache:6380/4":   {hosts: "cache:6380", db: 4, tls: true, redis: login{"app", "pw"}},
		"app:pw@cache":                   {hosts: "cache:6379", redis: login{"app", "pw"}},
		"redis://:pw@cache":              {hosts: "cache:6379", redis: secret, sentinel: secret},
		"redis://pw@cache":               {hosts: "cache:6379", redis: secret, sentinel: secret},
		"redis://app:p%40w@cache":        {hosts: "cache:6379", redis: login{"app", "p@w"}},
		"redis://app:1/@#?%:w@cache/1":   {hosts: "cache:6379", db: 1, redis: login{"app", "1/@#?%:w"}},
		"cache?username=a&password=p@w":  {hosts: "cache:6379", redis: login{"a", "p@w"}},
		"/run/redis@1.sock":              {hosts: "/run/redis@1.sock"},
		"unix:/run/r.sock":               {hosts: "/run/r.sock"},
		"unix://app:pw@/run/r.sock?db=2": {hosts: "/run/r.sock", db: 2, redis: login{"app", "pw"}},
		"redis+unix:///run/r.sock":       {hosts: "/run/r.sock"},
		"a:1,b:2":                        {hosts: "a:1,b:2"},
		"redis+cluster://a:1?addr=b:2":   {hosts: "a:1,b:2"},

		"redis+sentinel://:pw@a,b:2/main/3": {hosts: "a:26379,b:2", master: "main", db: 3, redis: secret, sentinel: secret},
		"redis-sentinel://a/3#main":         {hosts: "a:26379", master: "main", db: 3},
		"rediss+sentinel://app:pw@a/main?sentinel_password=s": {
			hosts: "a:26379", master: "main", tls: true, redis: login{"app", "pw"}, sentinel: login{password: "s"},
		},
		"redis://:s@a:1?master_name=main&addr=b:2&password=pw": {
			hosts: "a:1,b:2", master: "main", redis: secret, sentinel: login{password: "s"},
		},
	} {
		a, err := Parse(text, "")
		require.NoError(t, err, text)
		o := a.options
		require.Equal(t, want, parsed{a.String(), a.master, o.DB, o.TLSConfig != nil, login{o.Username, o.Password}, a.sentinel}, text)
	}
}

func TestDefaultPasswordYieldsToTheAddress(t *testing.T) {
	for text, want := range map[string]string{"cache": "default", "redis://app:@cache": "default", "redis://:own@cache": "own"} {
		a, err := Parse(text, "default")
		require.NoError(t, err)
		require.Equal(t, want, a.options.Password, text)
	}
}

func TestParseErrorsLeaveThePasswordOut(t *testing.T) {
	for _, text := range []string{
		"", "6379", "http://:hunter2@cache", "redis://:hunter2", "redis://app:hunter2", "redis://:hunter2@",
		"redis://:hunter2@cache:70000", "redis://:hunter2@cache/x", "redis://cache/hunter2", "redis://:hunter2@cache?what=1",
		"redis://:hunter2@a b", "cache:6379,password=hunter2", "redis:/:hunter2", "redis://cache?password=hunter2%zz",
		"unix://:hunter2@", "redis://:hunter2@cache?cacert=ca.pem", "rediss://:hunter2@cache?cacert=missing.pem",
	} {
		_, err := Parse(text, "")
		require.Error(t, err, text)
		require.NotContains(t, err.Error(), "hunter2")
	}
}
