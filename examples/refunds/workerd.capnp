using Workerd = import "/workerd/workerd.capnp";

const config :Workerd.Config = (
  services = [(name = "agent", worker = (
    compatibilityDate = "2026-01-01",
    modules = [(name = "agent", esModule = embed "wellworn-web/agent.js")],
  ))],
  sockets = [(name = "http", address = "127.0.0.1:8787", http = (), service = "agent")],
);
