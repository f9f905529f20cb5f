"""A Spark job whose Python workers hoard memory, in hoard().

    heapprof spark -o profiles spark-submit --master 'local-cluster[2,1,1024]' spark_job.py
"""
from pyspark import SparkContext

PARTITIONS = 8
kept = []


def hoard(partition):
    kept.extend(bytearray(1 << 20) for _ in range(32))
    return partition


with SparkContext(appName="hoard") as context:
    print("sum:", context.parallelize(range(PARTITIONS), PARTITIONS).map(hoard).sum())
