"""The kinds of metrics. Each folder has a store, its reads and its public class."""
