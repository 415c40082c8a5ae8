import warnings

# The classic dashboard model is the one that file provisioning and sidecars load on old and new Grafana alike.
warnings.filterwarnings("ignore", "Prefer using dashboardv2", DeprecationWarning)
