"""Every use of asv's internals. They are those of the pinned version, and tests hold them to it."""


def setup() -> None:
    """asv calls this once it has read a config that names the plugin."""
    from cuda_overhead.asv_plugin import commands

    commands.install()
