import java.util.stream.IntStream;

/** Builds and sums trees on several threads, which keeps the compiler and the collector busy. */
public class Trees {
    record Tree(Tree left, Tree right, long value) {}

    static Tree build(int depth, long value) {
        return depth == 0 ? null : new Tree(build(depth - 1, 2 * value), build(depth - 1, 2 * value + 1), value);
    }

    static long sum(Tree tree) {
        return tree == null ? 0 : tree.value + sum(tree.left) + sum(tree.right);
    }

    public static void main(String[] arguments) {
        System.out.println(IntStream.range(0, 6000).parallel().mapToLong(round -> sum(build(16, round))).sum());
    }
}
