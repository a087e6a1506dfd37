"""Central people in a social network, with NetworkX, whose graphs are dictionaries."""

import networkx as nx

graph = nx.barabasi_albert_graph(60_000, 5, seed=0)
print(max(nx.pagerank(graph).values()))
print(max(nx.betweenness_centrality(graph, k=5, seed=0).values()))
print(nx.number_connected_components(graph), max(nx.core_number(graph).values()))
