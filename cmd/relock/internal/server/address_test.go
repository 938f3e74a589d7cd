package server

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// These tests only parse. Nothing is dialled.

func TestParseReadsOneHost(t *testing.T) {
	type parsed struct {
		host, user, password string
		db                   int
		tls                  bool
	}
	for text, want := range map[string]parsed{
		"cache":                          {host: "cache:6379"},
		" cache:7000\n":                  {host: "cache:7000"},
		"cache:7000/2":                   {host: "cache:7000", db: 2},
		":7000":                          {host: "localhost:7000"},
		"[::1]:7000":                     {host: "[::1]:7000"},
		"redis://[::1]/1":                {host: "[::1]:6379", db: 1},
		"REDIS://cache/":                 {host: "cache:6379"},
		"rediss://app:pw@cache:6380/4":   {host: "cache:6380", db: 4, tls: true, user: "app", password: "pw"},
		"app:pw@cache":                   {host: "cache:6379", user: "app", password: "pw"},
		"redis://:p%2Fw@cache":           {host: "cache:6379", password: "p/w"},
		"redis://:p@w@cache":             {host: "cache:6379", password: "p@w"},
		"/run/redis@1.sock":              {host: "/run/redis@1.sock"},
		"unix://app:pw@/run/r.sock?db=2": {host: "/run/r.sock", db: 2, user: "app", password: "pw"},
	} {
		a, err := Parse(text, "")
		require.NoError(t, err, text)
		o := a.single
		require.Equal(t, want, parsed{a.String(), o.Username, o.Password, o.DB, o.TLSConfig != nil}, text)
	}
}

func TestParseTellsSentinelFromCluster(t *testing.T) {
	a, err := Parse("redis://:s@a:1/3?master_name=main&addr=b:2", "default")
	require.NoError(t, err)
	o := a.sentinel
	require.Equal(t, []string{"a:1,b:2", "main", "s", "default"}, []string{a.String(), o.MasterName, o.SentinelPassword, o.Password})

	a, err = Parse("a:1?addr=b:2", "default")
	require.NoError(t, err)
	require.Equal(t, []string{"a:1,b:2", "default"}, []string{a.String(), a.cluster.Password})
}

func TestDefaultPasswordYieldsToTheAddress(t *testing.T) {
	for text, want := range map[string]string{"cache": "default", "redis://app:@cache": "default", "redis://:own@cache": "own"} {
		a, err := Parse(text, "default")
		require.NoError(t, err)
		require.Equal(t, want, a.single.Password, text)
	}
}

func TestParseErrorsLeaveThePasswordOut(t *testing.T) {
	for _, text := range []string{
		"", "6379", "http://:hunter2@cache", "redis://:hunter2", "redis://app:hunter2", "redis://:hunter2@",
		"redis://app:1/hunter2/@cache", "redis://app:1?hunter2@cache", "redis://hunter2:1#@cache",
		"cache,password=hunter2", "redis://:hunter2@cache/x", "redis://cache/hunter2", "redis://:hunter2@cache?what=1",
		"redis://:hunter2@a b", "cache:6379,password=hunter2", "redis:/:hunter2", "redis://cache?password=hunter2%zz",
		"unix://:hunter2@", "redis://:hunter2@cache?cacert=ca.pem", "rediss://:hunter2@cache?cacert=missing.pem",
	} {
		_, err := Parse(text, "")
		require.Error(t, err, text)
		require.NotContains(t, err.Error(), "hunter2")
	}
}
