"""asv's commands, on our use cases. No other package imports asv."""


def setup() -> None:
    """asv calls this once it has read a config that names the plugin."""
    from cuda_overhead.asv_plugin import commands

    commands.install()
