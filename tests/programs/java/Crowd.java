import java.util.*;

/** Fills the heap with small objects, as a service's caches do. Usage: Crowd CUSTOMERS */
public class Crowd {
    static class Customer {
        final String id;
        final List<Purchase> purchases = new ArrayList<>(2);

        Customer(String id) {
            this.id = id;
        }
    }

    static class Purchase {
        long cents;
        Customer buyer;
    }

    static final Map<String, Customer> BY_ID = new HashMap<>();
    static final Map<Integer, Customer> RECENT = new LinkedHashMap<>();

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < Integer.parseInt(args[0]); i++) {
            Customer customer = new Customer("customer-" + i);
            for (int j = 0; j < 2; j++) {
                Purchase purchase = new Purchase();
                purchase.buyer = i % 4 == 0 || args.length > 1 ? customer : null;
                customer.purchases.add(purchase);
            }
            BY_ID.put(customer.id, customer);
            if (i % 3 == 0) RECENT.put(i, customer);
        }
        System.out.println("ready");
        System.in.read();
    }
}
